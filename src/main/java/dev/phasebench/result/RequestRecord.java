package dev.phasebench.result;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One request as the client saw it. Times are nanoseconds on one monotonic clock. The arrays are never changed.
 *
 * @param chunkNanos when each chunk that carried output arrived
 * @param chunkTokens how many tokens each of those carried, by the server's usage
 * @param promptTokens by the server's usage; absent if it sent none
 * @param error absent if the request succeeded
 */
@SuppressWarnings("ArrayRecordComponent") // A point can hold millions of chunks: too many to box.
public record RequestRecord(
        long sentNanos,
        long endedNanos,
        long[] chunkNanos,
        int[] chunkTokens,
        @Nullable Integer promptTokens,
        @Nullable String finishReason,
        @Nullable String error) {
    /** The error of a request that we gave up ourselves. It is no failure of the server's. */
    public static final String CANCELLED = "cancelled";

    public boolean succeeded() {
        return error == null;
    }

    public boolean failed() {
        return error != null && !error.equals(CANCELLED);
    }

    public int outputTokens() {
        return Arrays.stream(chunkTokens).sum();
    }

    /** Only for a request that had output, as every successful one did. */
    public long ttftNanos() {
        return chunkNanos[0] - sentNanos;
    }

    /** Ends at the last token, not at the usage that follows it. Only for a request that had output. */
    public long e2elNanos() {
        return chunkNanos[chunkNanos.length - 1] - sentNanos;
    }

    public RequestRecord withError(String newError) {
        return new RequestRecord(sentNanos, endedNanos, chunkNanos, chunkTokens, promptTokens, finishReason, newError);
    }
}
