/** A simulated vLLM, whose timings emerge from a step scheduler. It stands in for a GPU in the demo and in tests. */
@NullMarked
package dev.phasebench.sim;

import org.jspecify.annotations.NullMarked;
