package dev.phasebench.openai;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.phasebench.result.RequestRecord;
import java.util.Arrays;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;

/** Follows one streamed reply, and judges it. Not thread-safe. */
final class Reply {
    private static final byte[] DONE = "[DONE]".getBytes(UTF_8);

    /** {@code abort} and {@code repetition} also end a stream cleanly, but are not answers. */
    private static final Set<String> PROPER_ENDINGS = Set.of("length", "stop", "tool_calls");

    private final long sentNanos;
    private long[] chunkNanos = new long[16];
    private int[] tokensSoFar = new int[16];
    private int chunks;
    private boolean usageOnEveryChunk = true;
    private @Nullable Integer promptTokens;
    private @Nullable Integer completionTokens;
    private @Nullable String finishReason;
    private @Nullable String error;
    private boolean done;

    Reply(long sentNanos) {
        this.sentNanos = sentNanos;
    }

    /** Takes one event, and returns whether it carried output. */
    boolean accept(byte[] data, int length, long nowNanos) {
        if (isOver() || length == 0) {
            return false;
        }
        if (Arrays.equals(data, 0, length, DONE, 0, DONE.length)) {
            done = true;
            return false;
        }
        try {
            Chunk chunk = Chunk.parse(data, length);
            if (chunk.isError) {
                fail("error event: " + ErrorText.of(new String(data, 0, length, UTF_8)));
                return false;
            }
            return accept(chunk, nowNanos);
        } catch (JacksonException e) {
            fail("malformed event: " + ErrorText.of(new String(data, 0, length, UTF_8)));
            return false;
        }
    }

    private boolean accept(Chunk chunk, long nowNanos) {
        int total = requireNonNullElse(chunk.completionTokens, 0);
        // A token can have no text yet, such as half a character. Only running usage can reveal it.
        boolean countGrew = usageOnEveryChunk && total > (chunks == 0 ? 0 : tokensSoFar[chunks - 1]);
        boolean output = chunk.hasOutput || (chunk.hasChoice && !chunk.hasRole && countGrew);
        if (output) {
            if (chunks == chunkNanos.length) {
                chunkNanos = Arrays.copyOf(chunkNanos, 2 * chunks);
                tokensSoFar = Arrays.copyOf(tokensSoFar, 2 * chunks);
            }
            chunkNanos[chunks] = nowNanos;
            tokensSoFar[chunks++] = total;
            usageOnEveryChunk &= chunk.completionTokens != null;
        }
        if (chunk.completionTokens != null) {
            completionTokens = chunk.completionTokens;
            promptTokens = chunk.promptTokens;
        }
        finishReason = chunk.finishReason != null ? chunk.finishReason : finishReason;
        return output;
    }

    /** The first reason stands. */
    void fail(String reason) {
        error = error == null && !done ? reason : error;
    }

    boolean isOver() {
        return done || error != null;
    }

    RequestRecord toRecord(long endedNanos) {
        return new RequestRecord(
                sentNanos,
                endedNanos,
                Arrays.copyOf(chunkNanos, chunks),
                chunkTokens(),
                promptTokens,
                finishReason,
                verdict());
    }

    private @Nullable String verdict() {
        if (error != null) {
            return error;
        }
        if (!done) {
            return "the stream ended before [DONE]";
        }
        if (chunks == 0) {
            return "the stream had no output";
        }
        if (finishReason == null || !PROPER_ENDINGS.contains(finishReason)) {
            return "the finish reason was " + requireNonNullElse(finishReason, "missing");
        }
        return completionTokens == null || completionTokens <= 0 ? "the stream had no usage" : null;
    }

    /** They add up to the final usage. Without running usage, that is shared out evenly. */
    private int[] chunkTokens() {
        int total = requireNonNullElse(completionTokens, 0);
        int[] tokens = new int[chunks];
        int counted = 0;
        for (int i = 0; i < chunks; i++) {
            int soFar = usageOnEveryChunk && i < chunks - 1 ? tokensSoFar[i] : (int) ((long) total * (i + 1) / chunks);
            tokens[i] = soFar - counted;
            counted = soFar;
        }
        return tokens;
    }
}
