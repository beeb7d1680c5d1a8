/** Percentiles, intervals and scores. Pure arithmetic: no I/O and no clock. */
@NullMarked
package dev.phasebench.stats;

import org.jspecify.annotations.NullMarked;
