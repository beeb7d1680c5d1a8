/** Launches, watches and stops a server, and makes sure that none outlives us. */
@NullMarked
package dev.phasebench.engine;

import org.jspecify.annotations.NullMarked;
