package dev.phasebench.openai;

import dev.phasebench.result.Json;
import java.io.ByteArrayOutputStream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;

/**
 * A streamed completion of exact lengths. The prompt is token ids, because text would not come back from the
 * tokenizer at the same length.
 *
 * @param cacheSalt keeps the request out of every other request's prefix cache
 */
@SuppressWarnings("ArrayRecordComponent") // Thousands of ids a request: too many to box.
public record CompletionRequest(
        int[] prompt, int maxTokens, @Nullable Double temperature, String cacheSalt) {
    byte[] body(String model) {
        var bytes = new ByteArrayOutputStream(6 * prompt.length + 256);
        try (JsonGenerator json = Json.MAPPER.createGenerator(bytes)) {
            json.writeStartObject()
                    .writeStringProperty("model", model)
                    .writeName("prompt")
                    .writeArray(prompt, 0, prompt.length)
                    .writeNumberProperty("max_tokens", maxTokens)
                    .writeBooleanProperty("ignore_eos", true)
                    .writeStringProperty("cache_salt", cacheSalt)
                    .writeBooleanProperty("stream", true)
                    .writeObjectPropertyStart("stream_options")
                    .writeBooleanProperty("include_usage", true)
                    .writeBooleanProperty("continuous_usage_stats", true)
                    .writeEndObject();
            if (temperature != null) {
                json.writeNumberProperty("temperature", temperature);
            }
            json.writeEndObject();
        }
        return bytes.toByteArray();
    }
}
