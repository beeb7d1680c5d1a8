/**
 * The Hugging Face Hub: its protocol, the cache of weights that we share with its official client, and runs in a
 * dataset.
 */
@NullMarked
package dev.phasebench.hub;

import org.jspecify.annotations.NullMarked;
