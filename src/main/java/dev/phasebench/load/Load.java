package dev.phasebench.load;

import dev.phasebench.plan.Measure;
import dev.phasebench.result.Point;
import java.time.Duration;

/**
 * A closed-loop load, and when to stop it.
 *
 * @param requests how many to sample, over all repeats
 * @param stallTimeout no token on any stream for this long means that the server is hung
 */
public record Load(
        int concurrency, int inputTokens, int outputTokens, int repeats, int requests, Duration stallTimeout) {
    public static Load of(Point point, Measure measure, Duration stallTimeout) {
        return new Load(
                point.concurrency(),
                point.workload().inputTokens(),
                point.workload().outputTokens(),
                measure.repeats(),
                measure.totalRequests(point.concurrency()),
                stallTimeout);
    }

    /** One in a hundred. */
    int failuresAllowed() {
        return requests / 100;
    }
}
