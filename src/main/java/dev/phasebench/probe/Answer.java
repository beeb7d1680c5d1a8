package dev.phasebench.probe;

import dev.phasebench.openai.Transcript;
import dev.phasebench.result.RequestRecord;
import dev.phasebench.result.Units;
import java.util.Optional;

/** What came of a question. */
record Answer(RequestRecord record, Transcript said) {
    private static final int QUOTED_CHARS = 120;

    /** What the server did wrong. A reply that is well formed but empty is not that. */
    Optional<String> fault() {
        return Optional.ofNullable(record.error()).filter(error -> !error.equals(RequestRecord.NO_OUTPUT));
    }

    boolean isEmpty() {
        return fault().isEmpty()
                && said.content().isBlank()
                && said.reasoning().isBlank()
                && said.toolCalls().isEmpty();
    }

    boolean wasCut() {
        return "length".equals(record.finishReason());
    }

    /** Whether the limit came before it had done thinking. */
    boolean onlyThought() {
        return wasCut() && !isEmpty() && said.firstAnswerNanos().isEmpty();
    }

    /** The tokens after the first chunk, over the time after it. A chunk may hold several. */
    Optional<Double> decodeTokensPerS() {
        long nanos = record.succeeded() ? record.e2elNanos() - record.ttftNanos() : 0;
        return nanos == 0
                ? Optional.empty()
                : Optional.of(1e9 * (record.outputTokens() - record.chunkTokens()[0]) / nanos);
    }

    /** The start of a text, for evidence. It is cut between words, so that a secret is whole or gone. */
    static String quote(String text) {
        String line = Units.oneLine(text).strip();
        return '"'
                + (line.length() <= QUOTED_CHARS
                        ? line
                        : line.substring(0, Math.max(0, line.lastIndexOf(' ', QUOTED_CHARS))) + " ...")
                + '"';
    }
}
