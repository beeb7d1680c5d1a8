/** The runner: which server to launch next, what to measure on it, and keeping the run folder current meanwhile. */
@NullMarked
package dev.phasebench.run;

import org.jspecify.annotations.NullMarked;
