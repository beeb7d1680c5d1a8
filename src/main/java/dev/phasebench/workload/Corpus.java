package dev.phasebench.workload;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.regex.Pattern;

/** The built-in passages, and the tasks that can follow them. */
record Corpus(List<String> passages, List<String> tasks) {
    static final Corpus PROSE = load("prose");
    static final List<Corpus> GENRES = List.of(PROSE, load("code"));

    private static Corpus load(String genre) {
        return new Corpus(entries(genre + ".txt"), entries(genre + "-tasks.txt"));
    }

    private static List<String> entries(String resource) {
        try (InputStream in = requireNonNull(Corpus.class.getResourceAsStream(resource), resource)) {
            return Pattern.compile("\n%%\n")
                    .splitAsStream(new String(in.readAllBytes(), UTF_8))
                    .map(String::strip)
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
