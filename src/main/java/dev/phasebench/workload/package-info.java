/** Makes requests: prompts of exact lengths by the server's own tokenizer, or the rows of a user's file. */
@NullMarked
package dev.phasebench.workload;

import org.jspecify.annotations.NullMarked;
