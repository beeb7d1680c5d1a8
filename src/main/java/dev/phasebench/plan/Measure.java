package dev.phasebench.plan;

import org.jspecify.annotations.Nullable;

/**
 * When a point has been measured for long enough.
 *
 * @param requests for each repeat; absent to let the concurrency decide
 */
public record Measure(int repeats, @Nullable Integer requests) {
    private static final int DEFAULT_MIN_REQUESTS = 40;
    private static final int DEFAULT_REQUESTS_PER_STREAM = 3;

    /** How many requests a point samples. Never fewer than one a stream, which would be less than one turn of load. */
    public int totalRequests(int concurrency) {
        int perRepeat =
                requests != null ? requests : Math.max(DEFAULT_MIN_REQUESTS, DEFAULT_REQUESTS_PER_STREAM * concurrency);
        return Math.max(Math.multiplyExact(repeats, perRepeat), concurrency);
    }
}
