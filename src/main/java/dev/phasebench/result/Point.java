package dev.phasebench.result;

import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Workload;
import org.jspecify.annotations.Nullable;

/**
 * One load against one set-up: a row of results. {@link PointIds} joins it with the facts to name it.
 *
 * @param concurrency how many requests are open; with {@code arrivals}, at most
 * @param arrivals absent for a closed loop
 * @param offline true if the engine runs {@code concurrency} requests by itself, with no server; otherwise absent
 */
public record Point(
        Setup setup,
        Workload workload,
        int concurrency,
        @Nullable Arrivals arrivals,
        @Nullable Boolean offline) {

    /** A closed loop. */
    public Point(Setup setup, Workload workload, int concurrency) {
        this(setup, workload, concurrency, null, null);
    }

    public boolean needsServer() {
        return offline == null;
    }
}
