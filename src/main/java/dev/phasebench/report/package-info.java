/** Views of stored results: the CSV, the state file, and what commands print. They never look at the machine. */
@NullMarked
package dev.phasebench.report;

import org.jspecify.annotations.NullMarked;
