package dev.phasebench.load;

import dev.phasebench.result.Arrivals;
import dev.phasebench.result.RequestRecord;
import dev.phasebench.result.Units;
import dev.phasebench.result.Warning;
import dev.phasebench.stats.Sample;
import java.util.List;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.stream.IntStream;

/**
 * Tells a server that cannot keep up with an open loop: its queue, and so the wait for a first token, keeps growing.
 */
final class Overload {
    private static final int MIN_REQUESTS = 8;

    /** At a rate that is a share over what the server can do, the wait grows by that share of the time that passes. */
    private static final double MIN_GROWTH = 0.05;

    /** A wait that grows evenly from nothing is 2.3 times as long in the last quarter as in the second. */
    private static final double MIN_FACTOR = 1.5;

    private Overload() {}

    /**
     * Takes requests in the order in which they were due. {@code usersLimit} is whether the limit on open ones is
     * theirs.
     */
    static Optional<Warning> in(List<RequestRecord> records, Arrivals arrivals, boolean usersLimit) {
        List<RequestRecord> answered =
                records.stream().filter(RequestRecord::succeeded).toList();
        if (answered.size() < MIN_REQUESTS) {
            return Optional.empty();
        }
        double[] waits = byQuarter(answered, request -> request.queuedNanos() + request.ttftNanos());
        double[] times = byQuarter(answered, RequestRecord::scheduledNanos);
        boolean grows = waits[0] < waits[2]
                && waits[1] < waits[2]
                && waits[2] < waits[3]
                && waits[3] > MIN_FACTOR * waits[1]
                && waits[3] - waits[1] > MIN_GROWTH * (times[3] - times[1]);
        if (!grows) {
            return Optional.empty();
        }
        boolean heldBack = usersLimit && byQuarter(answered, RequestRecord::queuedNanos)[3] > waits[3] / 2;
        return Optional.of(new Warning(
                Warning.Kind.OVERLOADED,
                "the server does not keep up with " + Units.exact(arrivals.perSecond()) + " requests a second"
                        + (heldBack ? " within the limit on concurrency" : "")
                        + ": the wait for a first token grew from " + Units.millis(waits[0] / 1e6) + " to "
                        + Units.millis(waits[3] / 1e6)));
    }

    private static double[] byQuarter(List<RequestRecord> records, ToDoubleFunction<RequestRecord> figure) {
        return IntStream.range(0, 4)
                .mapToObj(quarter -> records.subList(records.size() * quarter / 4, records.size() * (quarter + 1) / 4))
                .mapToDouble(part -> Sample.of(part.stream().mapToDouble(figure))
                        .orElseThrow()
                        .median())
                .toArray();
    }
}
