package dev.phasebench.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.phasebench.result.Fingerprint;
import dev.phasebench.result.Json;
import dev.phasebench.result.SurroundingsException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Optional;
import tools.jackson.core.JacksonException;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** The frame of every file of truth: its format version, its content, and a checksum that shows damage. */
public final class Envelope {
    private static final String VERSION = "format_version";
    private static final String CHECKSUM = "sha256";
    private static final String CONTENT = "content";
    private static final int MAX_BYTES = 32 << 20;

    private Envelope() {}

    static byte[] seal(Object content) {
        JsonNode tree = Json.MAPPER.valueToTree(content);
        ObjectNode envelope =
                Json.MAPPER.createObjectNode().put(VERSION, Json.FORMAT_VERSION).put(CHECKSUM, checksum(tree));
        return Json.pretty(envelope.set(CONTENT, tree)).getBytes(UTF_8);
    }

    /** Empty if the file is damaged or gone. One that cannot be read, or that a later release wrote, is not damage. */
    static <T> Optional<T> open(Path file, Class<T> type) {
        try (InputStream in = Files.newInputStream(file)) {
            return open(in.readNBytes(MAX_BYTES), file.toString(), type);
        } catch (NoSuchFileException e) {
            return Optional.empty();
        } catch (IOException e) {
            throw new SurroundingsException(
                    "cannot read " + file + ": " + Store.reason(e) + ". Mend that, and run the same command again.", e);
        }
    }

    /** The same for a file's bytes. */
    public static <T> Optional<T> open(byte[] bytes, String file, Class<T> type) {
        try {
            JsonNode envelope = Json.MAPPER.readTree(bytes);
            int version = envelope.path(VERSION).asInt(0);
            if (version > Json.FORMAT_VERSION) {
                throw new SurroundingsException(file + " has format version " + version
                        + ", and this release reads up to " + Json.FORMAT_VERSION + ". Upgrade bench.");
            }
            JsonNode content = envelope.path(CONTENT);
            boolean intact = version > 0
                    && checksum(content).equals(envelope.path(CHECKSUM).asString(""));
            return intact ? Optional.of(Json.MAPPER.treeToValue(content, type)) : Optional.empty();
        } catch (JacksonException e) {
            return Optional.empty();
        }
    }

    private static String checksum(JsonNode content) {
        return new Fingerprint().add(content).hex(64);
    }
}
