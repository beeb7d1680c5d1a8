package dev.phasebench.load;

import dev.phasebench.plan.Workload;
import dev.phasebench.result.Arrivals;
import dev.phasebench.result.Goal;
import dev.phasebench.result.Point;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A point's load, and when to stop it.
 *
 * @param concurrency with {@code arrivals}, the most requests that may be open
 * @param arrivals absent for a closed loop
 * @param stallTimeout no token on any stream for this long means that the server is hung
 */
public record Load(int concurrency, @Nullable Arrivals arrivals, Workload workload, Goal goal, Duration stallTimeout) {
    public static Load of(Point point, Goal goal, Duration stallTimeout) {
        return new Load(point.concurrency(), point.arrivals(), point.workload(), goal, stallTimeout);
    }
}
