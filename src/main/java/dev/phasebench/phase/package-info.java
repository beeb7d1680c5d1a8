/**
 * What to measure next, and what won.
 *
 * <p>Everything here is a pure function of the plan, the facts and the attempts: no I/O and no clock. That is why
 * resuming needs no code of its own.
 */
@NullMarked
package dev.phasebench.phase;

import org.jspecify.annotations.NullMarked;
