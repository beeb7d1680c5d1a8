/** Paces requests, records them, and works out a point's figures from the records. */
@NullMarked
package dev.phasebench.load;

import org.jspecify.annotations.NullMarked;
