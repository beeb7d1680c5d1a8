/** The machine: its GPUs, its programs and its limits. */
@NullMarked
package dev.phasebench.rig;

import org.jspecify.annotations.NullMarked;
