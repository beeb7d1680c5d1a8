package dev.phasebench.plan;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Locale;

/** Turns a plan file, however an editor saved it, into a tree. */
final class PlanText {
    private static final int MAX_BYTES = 1 << 20;
    private static final String BYTE_ORDER_MARK = "\uFEFF";

    private PlanText() {}

    static Node read(Path file, Problems problems) {
        String text = decode(bytes(file));
        if (file.toString().toLowerCase(Locale.ROOT).endsWith(".json")) {
            return JsonText.read(text, problems);
        }
        // JSON under another name may be indented with tabs, which YAML forbids.
        return JsonText.parseObject(text).isPresent() ? JsonText.read(text, problems) : YamlReader.read(text, problems);
    }

    private static byte[] bytes(Path file) {
        try (InputStream in = Files.newInputStream(file)) {
            byte[] bytes = in.readNBytes(MAX_BYTES + 1);
            if (bytes.length > MAX_BYTES) {
                throw new PlanException(file + " is over 1 MiB, the limit for a plan. Is it the right file?");
            }
            return bytes;
        } catch (NoSuchFileException e) {
            throw new PlanException("there is no plan or run at " + file + ". `bench init` writes a plan.");
        } catch (IOException e) {
            throw new PlanException("cannot read " + file + " (" + e.getMessage() + "). Check its permissions.");
        }
    }

    private static String decode(byte[] bytes) {
        String text;
        try {
            text = charset(bytes).newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            text = new String(bytes, Charset.forName("windows-1252"));
        }
        return text.replace(BYTE_ORDER_MARK, "")
                .replace("\r\n", "\n")
                .replace('\r', '\n')
                .replace('\u00A0', ' ');
    }

    private static Charset charset(byte[] bytes) {
        if (bytes.length < 2) {
            return UTF_8;
        }
        int start = ByteBuffer.wrap(bytes).getChar();
        if (start == 0xFFFE || start == 0xFEFF) {
            return UTF_16;
        }
        return bytes[0] == 0 ? UTF_16BE : bytes[1] == 0 ? UTF_16LE : UTF_8;
    }
}
