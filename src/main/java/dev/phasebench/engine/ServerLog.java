package dev.phasebench.engine;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.result.Cause;
import dev.phasebench.result.Failure;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads a server's output as it comes, for what it is doing and what went wrong. Thread-safe. */
final class ServerLog {
    private static final Pattern PREFIX = Pattern.compile(
            "^(\\(\\S+ pid=\\d+\\) ?)*(?:(DEBUG|INFO|WARNING|ERROR|CRITICAL) [\\d-]+ [\\d:.]+ \\[[^]]*] ?)?");
    private static final Set<String> HARMLESS_LEVELS = Set.of("DEBUG", "INFO", "WARNING");
    private static final Pattern KV_TOKENS = Pattern.compile("KV cache size: ([\\d,]{1,18}) tokens");
    private static final Pattern VERSION = Pattern.compile("LLM engine \\(v([^)\\s]{1,80})\\)");
    private static final Pattern ERROR = Pattern.compile("^[\\w.]*(Error|Exception): |error: ");
    private static final Pattern WRAPPER = Pattern.compile("Engine core initialization failed|EngineCore"
            + " (failed|encountered)|EngineDeadError|WorkerProc initialization");
    private static final int MAX_EVIDENCE_CHARS = 300;

    private record Finding(Symptom symptom, String line) {}

    private @Nullable Finding finding;
    private @Nullable String firstError;
    private String lastLine = "";
    private @Nullable Long kvCacheTokens;
    private boolean compiledCold;
    private @Nullable String version;
    private long lines;

    synchronized void accept(String raw) {
        Matcher prefix = PREFIX.matcher(raw);
        String body = prefix.lookingAt() ? raw.substring(prefix.end()) : raw;
        String line = body.strip();
        lastLine = line.isEmpty() ? lastLine : line;
        Matcher kvTokens = KV_TOKENS.matcher(line);
        if (kvTokens.find()) {
            kvCacheTokens = Long.parseLong("0" + kvTokens.group(1).replace(",", ""));
        }
        Matcher banner = VERSION.matcher(line);
        version = banner.find() ? banner.group(1) : version;
        lines++;
        compiledCold |= line.contains("Compiling a graph for");
        // A traceback quotes source code, indented, and that may hold the words of an error that was never raised.
        boolean quotedSource = body.startsWith("   ");
        if (!quotedSource && !HARMLESS_LEVELS.contains(requireNonNullElse(prefix.group(2), ""))) {
            examine(line);
        }
    }

    private void examine(String line) {
        for (Symptom symptom : Symptom.ALL) {
            if ((finding == null || symptom.rank() < finding.symptom.rank())
                    && symptom.pattern().matcher(line).find()) {
                finding = new Finding(symptom, line);
            }
        }
        if (firstError == null
                && ERROR.matcher(line).find()
                && !WRAPPER.matcher(line).find()) {
            firstError = line;
        }
    }

    /** Errors that the server survived explain nothing that happens later. */
    synchronized void forgetErrors() {
        finding = null;
        firstError = null;
    }

    synchronized String lastLine() {
        return lastLine.isEmpty() ? "no output yet" : shorten(lastLine, 100);
    }

    /** How many lines it has had, which shows that the program is at work. */
    synchronized long lines() {
        return lines;
    }

    synchronized Optional<String> version() {
        return Optional.ofNullable(version);
    }

    synchronized boolean compiledCold() {
        return compiledCold;
    }

    synchronized Optional<Long> kvCacheTokens() {
        return Optional.ofNullable(kvCacheTokens);
    }

    /** The cause that the log names, if it names one. */
    synchronized Optional<Failure> diagnosis() {
        return Optional.ofNullable(finding).map(found -> {
            Cause cause = found.symptom.cause();
            // A cold compile takes memory from the KV cache, so the same launch may fit once that is cached.
            int tries = cause == Cause.KV_CACHE_TOO_SMALL && compiledCold ? 2 : cause.tries();
            return new Failure(cause, shorten(found.line, MAX_EVIDENCE_CHARS), found.symptom.fixFor(found.line), tries);
        });
    }

    /** The first error that is more than a wrapper of another. */
    synchronized Optional<String> firstError() {
        return Optional.ofNullable(firstError).map(line -> shorten(line, MAX_EVIDENCE_CHARS));
    }

    private static String shorten(String line, int max) {
        return line.length() <= max ? line : line.substring(0, max) + "...";
    }
}
