package dev.phasebench.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.phasebench.result.Figures;
import dev.phasebench.result.RequestRecord;
import dev.phasebench.result.ServerFigures;
import dev.phasebench.result.Trace;
import dev.phasebench.stats.Estimate;
import dev.phasebench.stats.Sample;
import dev.phasebench.stats.Summary;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.ToLongFunction;
import java.util.stream.DoubleStream;

/** Works out a point's figures from its records. docs/method.md gives the formulas. */
final class SteadyState {
    private static final double NANOS_PER_MILLI = 1e6;

    private SteadyState() {}

    /** The output tokens a second in each of so many equal parts of the trace's window. */
    static List<Double> rates(Trace trace, int parts) {
        Trace.Window window = requireNonNull(trace.window());
        double[] tokens = new double[parts];
        trace.all().filter(RequestRecord::succeeded).forEach(request -> addTokens(request, window, tokens));
        return Arrays.stream(tokens)
                .mapToObj(count -> count * parts / window.seconds())
                .toList();
    }

    /**
     * The trace must have a window, and a sample that succeeded.
     *
     * @param countQueue whether TTFT and E2EL start when a request was due, rather than when it was sent
     */
    static Figures figures(Trace trace, List<Double> rates, Estimate output, ServerFigures server, boolean countQueue) {
        ToLongFunction<RequestRecord> queued = request -> countQueue ? request.queuedNanos() : 0;
        Trace.Window window = requireNonNull(trace.window());
        double requests = 0;
        double promptTokens = 0;
        for (RequestRecord request :
                trace.all().filter(RequestRecord::succeeded).toList()) {
            double share = addTokens(request, window, new double[1]) / request.outputTokens();
            requests += share;
            promptTokens += share * requireNonNullElse(request.promptTokens(), 0);
        }
        double seconds = window.seconds();
        List<RequestRecord> samples =
                trace.samples().stream().filter(RequestRecord::succeeded).toList();
        return new Figures(
                seconds,
                requests / seconds,
                output,
                rates,
                output.mean() + promptTokens / seconds,
                millis(samples.stream().mapToDouble(request -> queued.applyAsLong(request) + request.ttftNanos()))
                        .orElseThrow(),
                millis(samples.stream()
                                .filter(request -> request.outputTokens() > 1)
                                .mapToDouble(RequestRecord::tpotNanos))
                        .orElse(null),
                millis(samples.stream().flatMapToDouble(RequestRecord::gapNanos))
                        .orElse(null),
                millis(samples.stream().mapToDouble(request -> queued.applyAsLong(request) + request.e2elNanos()))
                        .orElseThrow(),
                server);
    }

    /**
     * Credits a request's tokens to the repeats, and returns how many fell in the window.
     *
     * <p>A chunk's tokens are spread over the wait that led to it. Counted at the instant of arrival, a whole batch
     * would fall on one side of an edge by chance, which for one-token replies is an error of several percent.
     */
    private static double addTokens(RequestRecord request, Trace.Window window, double[] tokens) {
        double repeatNanos = (double) (window.endNanos() - window.startNanos()) / tokens.length;
        double total = 0;
        long previousNanos = request.sentNanos();
        for (int chunk = 0; chunk < request.chunkNanos().length; chunk++) {
            long arrivedNanos = request.chunkNanos()[chunk];
            // In repeats since the window opened. Chunks of one read share a time, so give each a nanosecond.
            double from = (Math.min(previousNanos, arrivedNanos - 1) - window.startNanos()) / repeatNanos;
            double to = (arrivedNanos - window.startNanos()) / repeatNanos;
            for (int repeat = (int) Math.max(0, from); repeat < tokens.length && repeat < to; repeat++) {
                double part = request.chunkTokens()[chunk]
                        * (Math.min(to, repeat + 1.0) - Math.max(from, repeat))
                        / (to - from);
                tokens[repeat] += part;
                total += part;
            }
            previousNanos = arrivedNanos;
        }
        return total;
    }

    /** How many requests were open on average, which a client that keeps up holds at the concurrency. */
    static double meanOpenRequests(Trace trace) {
        Trace.Window window = requireNonNull(trace.window());
        return trace.all()
                        .mapToDouble(request -> window.overlap(request.sentNanos(), request.endedNanos()))
                        .sum()
                / (window.endNanos() - window.startNanos());
    }

    private static Optional<Summary> millis(DoubleStream nanos) {
        return Sample.of(nanos.map(value -> value / NANOS_PER_MILLI)).map(Sample::summary);
    }
}
