/** Estimates whether a model fits on some GPUs, and how much KV cache it then has. Pure arithmetic, as vLLM does it. */
@NullMarked
package dev.phasebench.fit;

import org.jspecify.annotations.NullMarked;
