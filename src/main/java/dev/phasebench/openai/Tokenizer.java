package dev.phasebench.openai;

import java.io.IOException;
import java.util.Optional;

/** A model's tokenizer. Thread-safe. */
public interface Tokenizer {
    /** The text's ids. With {@code specialTokens}, also those that the model wants around a whole prompt. */
    int[] encode(String text, boolean specialTokens) throws IOException;

    /** A conversation in the chat template, ready for the answer; empty if the model has no template. */
    Optional<int[]> encodeChat(Prompt.Messages chat) throws IOException;
}
