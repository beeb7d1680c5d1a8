package dev.phasebench.workload;

import dev.phasebench.openai.CompletionRequest;

/** The requests of one load. Making one takes no I/O. */
public interface Requests {
    /** Counts from 0, and has no end. */
    CompletionRequest get(long index);
}
