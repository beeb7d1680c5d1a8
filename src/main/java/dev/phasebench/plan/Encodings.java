package dev.phasebench.plan;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.Charset;

/** Tells how an editor saved a text file. */
public final class Encodings {
    private Encodings() {}

    /** {@code start} is the file, or so much of it that it may end within a character. */
    public static Charset detect(byte[] start) {
        if (start.length < 2) {
            return UTF_8;
        }
        int mark = ByteBuffer.wrap(start).getChar();
        if (mark == 0xFFFE || mark == 0xFEFF) {
            return UTF_16;
        }
        if (start[0] == 0 || start[1] == 0) {
            return start[0] == 0 ? UTF_16BE : UTF_16LE;
        }
        boolean isUtf8 = !UTF_8.newDecoder()
                .decode(ByteBuffer.wrap(start), CharBuffer.allocate(start.length), false)
                .isError();
        return isUtf8 ? UTF_8 : Charset.forName("windows-1252");
    }
}
