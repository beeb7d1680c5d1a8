package dev.phasebench.openai;

import dev.phasebench.result.Json;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;

/** One event of a completion or chat stream. It is read with the streaming parser, as there is one for each token. */
final class Chunk {
    boolean hasChoice;

    /** Whether it carries text, reasoning or a tool call. */
    boolean hasOutput;

    boolean hasRole;

    /** Whether it has the {@code text} of a completion, be that empty. */
    boolean hasText;

    @Nullable
    String finishReason;

    @Nullable
    Integer promptTokens;

    @Nullable
    Integer completionTokens;

    boolean isError;

    private final @Nullable StringBuilder output;

    private Chunk(@Nullable StringBuilder output) {
        this.output = output;
    }

    /** Adds its text to {@code output}, if that is given. Throws {@link JacksonException} if the data is not JSON. */
    static Chunk parse(byte[] data, int length, @Nullable StringBuilder output) {
        var chunk = new Chunk(output);
        try (JsonParser parser = Json.MAPPER.createParser(data, 0, length)) {
            parser.nextToken();
            chunk.readObject(parser);
        }
        return chunk;
    }

    /** The keys that matter are distinct across levels, so one routine reads the event, its choice and its delta. */
    private void readObject(JsonParser parser) {
        if (!parser.isExpectedStartObjectToken()) {
            parser.skipChildren();
            return;
        }
        for (String key = parser.nextName(); key != null; key = parser.nextName()) {
            if (parser.nextToken() != JsonToken.VALUE_NULL) {
                readValue(key, parser);
            }
        }
    }

    private void readValue(String key, JsonParser parser) {
        switch (key) {
            case "choices" -> hasChoice = readArray(parser, () -> readObject(parser));
            case "tool_calls" -> hasOutput |= readArray(parser, parser::skipChildren);
            case "delta", "usage" -> readObject(parser);
            case "text" -> {
                hasText = true;
                readOutput(parser);
            }
            case "content", "reasoning", "reasoning_content" -> readOutput(parser);
            case "role" -> hasRole = true;
            case "finish_reason" -> finishReason = parser.getString();
            case "prompt_tokens" -> promptTokens = parser.getIntValue();
            case "completion_tokens" -> completionTokens = parser.getIntValue();
            case "error" -> isError = true;
            // Releases before 0.10 put the error's fields at the top.
            case "object" -> isError |= "error".equals(parser.getString());
            default -> {}
        }
        parser.skipChildren();
    }

    private void readOutput(JsonParser parser) {
        hasOutput |= parser.getStringLength() > 0;
        if (output != null) {
            output.append(parser.getString());
        }
    }

    /** Returns whether there was an item. */
    private static boolean readArray(JsonParser parser, Runnable readItem) {
        boolean any = false;
        if (parser.isExpectedStartArrayToken()) {
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                readItem.run();
                any = true;
            }
        }
        return any;
    }
}
