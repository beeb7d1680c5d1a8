package dev.phasebench.probe;

import dev.phasebench.result.Json;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ArrayNode;
import tools.jackson.databind.node.ObjectNode;

/**
 * A chat to send.
 *
 * @param fields further ones for its body
 * @param cache only questions with the same one can find each other's prompts cached
 */
record Question(ArrayNode messages, int maxTokens, ObjectNode fields, String cache) {
    /** With a cache of its own, so it is cold. */
    static Question of(String text, int maxTokens) {
        return of(Json.MAPPER.createArrayNode(), maxTokens).then("user", text);
    }

    static Question of(JsonNode messages, int maxTokens) {
        return new Question(
                (ArrayNode) messages,
                maxTokens,
                Json.MAPPER.createObjectNode(),
                UUID.randomUUID().toString());
    }

    /** With one more message. */
    Question then(String role, String text) {
        ArrayNode longer = messages.deepCopy();
        longer.addObject().put("role", role).put("content", text);
        return new Question(longer, maxTokens, fields, cache);
    }

    Question with(String field, @Nullable Object value) {
        return new Question(messages, maxTokens, fields.deepCopy().set(field, Json.MAPPER.valueToTree(value)), cache);
    }

    Question withMaxTokens(int tokens) {
        return new Question(messages, tokens, fields, cache);
    }

    /** Templates know the switch by one name or the other. */
    Question thinking(boolean on) {
        return with("chat_template_kwargs", Map.of("enable_thinking", on, "thinking", on));
    }

    Question unstreamed() {
        return with("stream", false).with("stream_options", null);
    }

    Question inNewCache() {
        return new Question(messages, maxTokens, fields, UUID.randomUUID().toString());
    }
}
