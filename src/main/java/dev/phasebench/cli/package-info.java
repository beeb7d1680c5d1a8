/** The commands: they read options, wire the parts together, and print. */
@NullMarked
package dev.phasebench.cli;

import org.jspecify.annotations.NullMarked;
