package dev.phasebench.load;

import static java.util.Objects.requireNonNull;

import dev.phasebench.openai.ServerMetrics;
import dev.phasebench.result.RequestRecord;
import dev.phasebench.result.Trace;
import dev.phasebench.result.Units;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a fixed number of requests open: each one that ends is replaced at once.
 *
 * <p>The first requests have staggered lengths, which breaks up the waves that equal lengths would move in. The
 * window opens when the last of those ends, and closes when enough requests have started in it. The load then stays
 * up until they have all ended, so no sample ever sees a server that is filling or draining.
 */
final class ClosedLoop {
    private static final Duration TICK = Duration.ofMillis(100);
    private static final Duration CANCEL_LIMIT = Duration.ofSeconds(10);

    /** A request may wait in a queue for long, but not while every other stream is served this many times over. */
    private static final int TURNS_UNTIL_STUCK = 4;

    /** Why the load ended. */
    enum Ending {
        COMPLETE,
        TOO_MANY_FAILURES,
        STALLED,
        ABANDONED
    }

    /** The records, and the server's metrics at the edges of the window. */
    record Run(
            Ending ending,
            Trace trace,
            CompletableFuture<ServerMetrics> atOpen,
            CompletableFuture<ServerMetrics> atClose) {}

    private enum Stage {
        STAGGERED,
        WARM_UP,
        SAMPLE,
        TAIL
    }

    private record Flight(Stage stage, long sentNanos, int endedBefore) {}

    private final Traffic traffic;
    private final Load load;
    private final Deque<Traffic.Call> prepared = new ArrayDeque<>();
    private final Map<Traffic.Call, Flight> open = new LinkedHashMap<>();
    private final Set<Traffic.Call> stuck = new HashSet<>();
    private final List<RequestRecord> warmUp = new ArrayList<>();
    private final List<RequestRecord> samples = new ArrayList<>();
    private final List<RequestRecord> tail = new ArrayList<>();
    private CompletableFuture<ServerMetrics> atOpen = CompletableFuture.completedFuture(ServerMetrics.NONE);
    private CompletableFuture<ServerMetrics> atClose = atOpen;
    private int staggeredOpen;
    private int samplesSent;
    private int tailOpen;
    private int ended;
    private int failed;
    private long openedNanos;
    private long lastOutputNanos;
    private Trace.@Nullable Window window;

    ClosedLoop(Traffic traffic, Load load) {
        this.traffic = traffic;
        this.load = load;
    }

    Run run(Watch watch) {
        Ending ending;
        try {
            start();
            ending = keepUp(watch);
        } finally {
            cancelOpenRequests();
        }
        return new Run(ending, new Trace(warmUp, samples, tail, window), atOpen, atClose);
    }

    private void start() {
        int streams = load.concurrency();
        List<Traffic.Call> first = IntStream.rangeClosed(1, streams)
                .mapToObj(stream -> traffic.prepare((int) Math.ceil((double) load.outputTokens() * stream / streams)))
                .toList();
        while (prepared.size() < streams) {
            prepared.add(traffic.prepare(load.outputTokens()));
        }
        lastOutputNanos = traffic.nowNanos();
        staggeredOpen = streams;
        first.forEach(call -> send(call, Stage.STAGGERED));
    }

    private Ending keepUp(Watch watch) {
        long nextTickNanos = traffic.nowNanos();
        while (true) {
            // Requests are built only while no stream is waiting for one.
            boolean wantsMore = prepared.size() < load.concurrency();
            Optional<Traffic.Ended> end = traffic.awaitEnd(wantsMore ? Duration.ZERO : TICK);
            if (end.isPresent()) {
                record(end.get());
                if (failed > load.failuresAllowed()) {
                    return Ending.TOO_MANY_FAILURES;
                }
                Stage next = nextStage();
                if (next == Stage.TAIL && open.size() == tailOpen) {
                    return Ending.COMPLETE;
                }
                send(prepared.isEmpty() ? traffic.prepare(load.outputTokens()) : prepared.remove(), next);
            } else if (wantsMore) {
                prepared.add(traffic.prepare(load.outputTokens()));
            }
            if (traffic.nowNanos() >= nextTickNanos) {
                nextTickNanos = traffic.nowNanos() + TICK.toNanos();
                if (!watch.proceed(samples.size(), load.requests())) {
                    return Ending.ABANDONED;
                }
                if (isStalled()) {
                    return Ending.STALLED;
                }
            }
        }
    }

    private Stage nextStage() {
        if (staggeredOpen > 0) {
            return Stage.WARM_UP;
        }
        if (samplesSent == 0) {
            openedNanos = traffic.nowNanos();
            atOpen = traffic.scrape();
        }
        if (samplesSent < load.requests()) {
            samplesSent++;
            return Stage.SAMPLE;
        }
        if (window == null) {
            window = new Trace.Window(openedNanos, traffic.nowNanos());
            atClose = traffic.scrape();
        }
        return Stage.TAIL;
    }

    private void send(Traffic.Call call, Stage stage) {
        open.put(call, new Flight(stage, traffic.nowNanos(), ended));
        tailOpen += stage == Stage.TAIL ? 1 : 0;
        call.send();
    }

    private void record(Traffic.Ended end) {
        Stage stage = requireNonNull(open.remove(end.call())).stage;
        RequestRecord record = end.record();
        if (stuck.remove(end.call()) && !record.succeeded()) {
            record = record.withError(
                    "no token for " + Units.duration(load.stallTimeout()) + " while others were served");
        }
        (stage == Stage.SAMPLE ? samples : stage == Stage.TAIL ? tail : warmUp).add(record);
        staggeredOpen -= stage == Stage.STAGGERED ? 1 : 0;
        tailOpen -= stage == Stage.TAIL ? 1 : 0;
        failed += record.failed() ? 1 : 0;
        ended++;
        lastOutputNanos = Math.max(lastOutputNanos, end.call().lastOutputNanos());
    }

    /** Whether every stream is silent. A single one that is stuck is given up, so that it cannot hold the point. */
    private boolean isStalled() {
        long silentSince = traffic.nowNanos() - load.stallTimeout().toNanos();
        open.forEach((call, flight) -> {
            lastOutputNanos = Math.max(lastOutputNanos, call.lastOutputNanos());
            boolean overtaken = ended - flight.endedBefore > TURNS_UNTIL_STUCK * load.concurrency();
            if (overtaken && Math.max(flight.sentNanos, call.lastOutputNanos()) < silentSince && stuck.add(call)) {
                call.cancel();
            }
        });
        return lastOutputNanos < silentSince;
    }

    private void cancelOpenRequests() {
        open.keySet().forEach(Traffic.Call::cancel);
        while (!open.isEmpty()) {
            traffic.awaitEnd(CANCEL_LIMIT).ifPresentOrElse(this::record, open::clear);
        }
    }
}
