package dev.phasebench.engine;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import dev.phasebench.result.Cause;
import dev.phasebench.result.Ceiling;
import dev.phasebench.result.Failure;
import dev.phasebench.result.Room;
import dev.phasebench.result.Warning;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a server's output as it comes, for what it is doing and what went wrong. Thread-safe. */
public final class ServerLog {
    private static final Pattern PREFIX = Pattern.compile(
            "^(\\(\\S+ pid=\\d+\\) ?)*(?:(DEBUG|INFO|WARNING|ERROR|CRITICAL) [\\d-]+ [\\d:.]+ \\[[^]]*] ?)?");
    private static final Set<String> HARMLESS_LEVELS = Set.of("DEBUG", "INFO", "WARNING");
    private static final Pattern KV_TOKENS = Pattern.compile("KV cache size: ([\\d,]{1,18}) tokens");
    private static final String VERSION = "LLM engine (v";
    private static final String WEIGHTS = "Model loading took ";
    private static final String KV_CACHE = "Available KV cache memory: ";
    private static final String CONTEXT = "Using max model len ";
    private static final String FITS = "estimated maximum model length is ";

    /** One of those, and the value that follows it. */
    private static final Pattern FIGURES = Pattern.compile(Stream.of(VERSION, WEIGHTS, KV_CACHE, CONTEXT, FITS)
            .map(Pattern::quote)
            .collect(joining("|", "(", ")(\\d[\\w.+-]{0,80})")));

    private static final int MAX_ADVICE = 20;
    private static final int MAX_ADVISED_CHARS = 2000;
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
    private final Map<String, String> figures = new HashMap<>();
    private final Set<Warning> advice = new LinkedHashSet<>();
    private long lines;
    private @Nullable String hookLine;

    public synchronized void accept(String raw) {
        Matcher prefix = PREFIX.matcher(raw);
        String body = prefix.lookingAt() ? raw.substring(prefix.end()) : raw;
        String line = body.strip();
        lastLine = line.isEmpty() ? lastLine : line;
        Matcher kvTokens = KV_TOKENS.matcher(line);
        if (kvTokens.find()) {
            kvCacheTokens = Long.parseLong("0" + kvTokens.group(1).replace(",", ""));
        }
        FIGURES.matcher(line).results().forEach(this::note);
        if (advice.size() < MAX_ADVICE && line.length() < MAX_ADVISED_CHARS) {
            Advisory.in(line).ifPresent(advice::add);
        }
        lines++;
        hookLine = line.contains(Ceiling.SIGNATURE)
                ? line.substring(line.indexOf(Ceiling.SIGNATURE) + Ceiling.SIGNATURE.length())
                : hookLine;
        compiledCold |= line.contains("Compiling a graph for");
        // A traceback quotes source code, indented, and that may hold the words of an error that was never raised.
        boolean quotedSource = body.startsWith("   ");
        if (!quotedSource && !HARMLESS_LEVELS.contains(requireNonNullElse(prefix.group(2), ""))) {
            examine(line);
        }
    }

    private void note(MatchResult figure) {
        figures.put(figure.group(1), figure.group(2).replaceFirst("\\.$", ""));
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
    public synchronized void forgetErrors() {
        finding = null;
        firstError = null;
    }

    synchronized String lastLine() {
        return lastLine.isEmpty() ? "no output yet" : shorten(lastLine, 100);
    }

    /** The last thing that our scheduler class has said. */
    synchronized Optional<String> hookLine() {
        return Optional.ofNullable(hookLine).map(line -> shorten(line, MAX_EVIDENCE_CHARS));
    }

    /** How many lines it has had, which shows that the program is at work. */
    synchronized long lines() {
        return lines;
    }

    public synchronized Optional<String> version() {
        return Optional.ofNullable(figures.get(VERSION));
    }

    /** What the caller knows better goes before what the log says. */
    public synchronized Room room(@Nullable Double gpuMib, @Nullable Integer maxModelLen) {
        return new Room(
                gpuMib,
                number(WEIGHTS).orElse(null),
                number(KV_CACHE).orElse(null),
                maxModelLen != null
                        ? maxModelLen
                        : number(CONTEXT).map(Double::intValue).orElse(null),
                number(FITS).map(Double::intValue).orElse(null));
    }

    private Optional<Double> number(String figure) {
        return Optional.ofNullable(figures.get(figure))
                .filter(text -> text.matches("\\d+(\\.\\d+)?"))
                .map(Double::valueOf);
    }

    /**
     * What may be slowing the server down. A compile under load is told only once, as it spoils only what it fell in.
     */
    public synchronized List<Warning> takeAdvice() {
        List<Warning> all = List.copyOf(advice);
        advice.removeIf(warning -> warning.kind() == Warning.Kind.COMPILED_UNDER_LOAD);
        return all;
    }

    /** For a program that has exited, and whose output has all been heard. */
    synchronized Failure whyItExited(int status) {
        return diagnosis()
                .orElseGet(() -> new Failure(
                        Cause.LAUNCH_FAILED,
                        "exit status " + status + ", " + firstError().orElseGet(() -> "last words: " + lastLine()),
                        status == LocalServer.KILLED ? LocalServer.KILLED_HINT : "The log may say more."));
    }

    synchronized boolean compiledCold() {
        return compiledCold;
    }

    public synchronized Optional<Long> kvCacheTokens() {
        return Optional.ofNullable(kvCacheTokens);
    }

    /** The cause that the log names, if it names one. */
    public synchronized Optional<Failure> diagnosis() {
        return Optional.ofNullable(finding).map(found -> {
            Cause cause = found.symptom.cause();
            // A cold compile takes memory from the KV cache, so the same launch may fit once that is cached.
            int tries = cause == Cause.KV_CACHE_TOO_SMALL && compiledCold ? 2 : cause.tries();
            return new Failure(cause, shorten(found.line, MAX_EVIDENCE_CHARS), found.symptom.fixFor(found.line), tries);
        });
    }

    /** The first error that is more than a wrapper of another. */
    public synchronized Optional<String> firstError() {
        return Optional.ofNullable(firstError).map(line -> shorten(line, MAX_EVIDENCE_CHARS));
    }

    private static String shorten(String line, int max) {
        return line.length() <= max ? line : line.substring(0, max) + "...";
    }
}
