/** Looks at what a server says, and not only how fast: single-stream timing, checks of its answers, and a soak. */
@NullMarked
package dev.phasebench.probe;

import org.jspecify.annotations.NullMarked;
