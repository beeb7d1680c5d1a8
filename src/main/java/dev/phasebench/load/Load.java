package dev.phasebench.load;

import dev.phasebench.result.Goal;
import dev.phasebench.result.Point;
import java.time.Duration;

/**
 * A closed-loop load, and when to stop it.
 *
 * @param stallTimeout no token on any stream for this long means that the server is hung
 */
public record Load(int concurrency, int inputTokens, int outputTokens, Goal goal, Duration stallTimeout) {
    public static Load of(Point point, Goal goal, Duration stallTimeout) {
        return new Load(
                point.concurrency(),
                point.workload().inputTokens(),
                point.workload().outputTokens(),
                goal,
                stallTimeout);
    }
}
