/** What was found: facts, attempts and their figures, and the fold that turns attempts into a point's outcome. */
@NullMarked
package dev.phasebench.result;

import org.jspecify.annotations.NullMarked;
