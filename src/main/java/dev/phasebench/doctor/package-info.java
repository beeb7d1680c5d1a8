/** Describes a machine and a server on it, and finds what would make them slow. */
@NullMarked
package dev.phasebench.doctor;

import org.jspecify.annotations.NullMarked;
