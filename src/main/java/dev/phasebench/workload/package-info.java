/** Makes prompts of exact lengths, with the server's own tokenizer. */
@NullMarked
package dev.phasebench.workload;

import org.jspecify.annotations.NullMarked;
