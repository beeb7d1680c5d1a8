package dev.phasebench.load;

import static java.util.Objects.requireNonNull;

import dev.phasebench.openai.ServerMetrics;
import dev.phasebench.result.RequestRecord;
import dev.phasebench.result.Trace;
import dev.phasebench.result.Units;
import java.time.Duration;
import java.util.ArrayDeque;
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
 * <p>The first requests have staggered lengths, which breaks up the waves that equal lengths would move in. No window
 * opens before the last of those has ended. A window is judged only when all its requests have ended under the full
 * load, so no sample ever sees a server that is filling or draining.
 */
final class ClosedLoop {
    private static final Duration TICK = Duration.ofMillis(100);
    private static final Duration LOOK_POLL = Duration.ofMillis(2);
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

    /**
     * The records, and the server's metrics after the staggered start and at the end. Only a complete load has a
     * verdict.
     */
    record Run(
            Ending ending,
            Trace trace,
            StoppingRule.@Nullable Verdict verdict,
            CompletableFuture<ServerMetrics> atOpen,
            ServerMetrics atClose) {}

    private record Flight(int number, long sentNanos, int endedBefore) {}

    private final Traffic traffic;
    private final Load load;
    private final StoppingRule rule;
    private final Timeline timeline = new Timeline();
    private final Deque<Traffic.Call> prepared = new ArrayDeque<>();
    private final Map<Traffic.Call, Flight> open = new LinkedHashMap<>();
    private final Set<Traffic.Call> stuck = new HashSet<>();
    private CompletableFuture<ServerMetrics> atOpen = CompletableFuture.completedFuture(ServerMetrics.NONE);
    private CompletableFuture<Optional<StoppingRule.Verdict>> look =
            CompletableFuture.completedFuture(Optional.empty());
    private int staggeredOpen;
    private int ended;
    private int failed;
    private long lastOutputNanos;

    ClosedLoop(Traffic traffic, Load load) {
        this.traffic = traffic;
        this.load = load;
        rule = StoppingRule.of(load.goal(), load.concurrency());
    }

    Run run(Watch watch) {
        Ending ending;
        ServerMetrics atClose;
        try {
            start();
            ending = keepUp(watch);
            atClose = ending == Ending.COMPLETE ? traffic.metrics() : ServerMetrics.NONE;
        } finally {
            cancelOpenRequests();
        }
        if (ending != Ending.COMPLETE) {
            return new Run(ending, timeline.withoutWindow(), null, atOpen, atClose);
        }
        StoppingRule.Verdict verdict = look.join().orElseThrow();
        return new Run(ending, timeline.trace(verdict.from(), verdict.to()), verdict, atOpen, atClose);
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
        first.forEach(this::send);
    }

    private Ending keepUp(Watch watch) {
        long nextTickNanos = traffic.nowNanos();
        while (!hasVerdict()) {
            // Requests are built only while no stream is waiting for one.
            boolean wantsMore = prepared.size() < load.concurrency();
            Optional<Traffic.Ended> end =
                    traffic.awaitEnd(wantsMore ? Duration.ZERO : look.isDone() ? TICK : LOOK_POLL);
            if (end.isPresent()) {
                replace(end.get());
                if (failed > rule.failuresAllowed(ended)) {
                    return Ending.TOO_MANY_FAILURES;
                }
            } else if (wantsMore) {
                prepared.add(traffic.prepare(load.outputTokens()));
            }
            if (traffic.nowNanos() >= nextTickNanos) {
                nextTickNanos = traffic.nowNanos() + TICK.toNanos();
                if (!watch.proceed(() -> rule.progress(timeline))) {
                    return Ending.ABANDONED;
                }
                if (isStalled()) {
                    return Ending.STALLED;
                }
            }
        }
        return Ending.COMPLETE;
    }

    /** Starts the next look when the last has come to nothing. */
    private boolean hasVerdict() {
        if (look.isDone() && look.join().isEmpty()) {
            look = rule.nextLook(timeline).map(traffic::aside).orElse(look);
        }
        return look.isDone() && look.join().isPresent();
    }

    private void replace(Traffic.Ended end) {
        boolean wasStaggered = record(end) < load.concurrency();
        if (wasStaggered && --staggeredOpen == 0) {
            timeline.open();
            atOpen = traffic.aside(traffic::metrics);
        }
        send(prepared.isEmpty() ? traffic.prepare(load.outputTokens()) : prepared.remove());
    }

    private void send(Traffic.Call call) {
        long nowNanos = traffic.nowNanos();
        open.put(call, new Flight(timeline.sent(nowNanos), nowNanos, ended));
        call.send();
    }

    /** Returns the request's number. */
    private int record(Traffic.Ended end) {
        int number = requireNonNull(open.remove(end.call())).number;
        RequestRecord record = end.record();
        if (stuck.remove(end.call()) && !record.succeeded()) {
            record = record.withError(
                    "no token for " + Units.duration(load.stallTimeout()) + " while others were served");
        }
        timeline.ended(number, record);
        failed += record.failed() ? 1 : 0;
        ended++;
        lastOutputNanos = Math.max(lastOutputNanos, end.call().lastOutputNanos());
        return number;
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
