package dev.phasebench.result;

import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Workload;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One load against one set-up: a row of results. {@link PointIds} joins it with the facts to name it.
 *
 * @param concurrency how many requests are open; with {@code arrivals}, at most
 * @param arrivals absent for a closed loop
 * @param job absent for a steady load
 */
public record Point(
        Setup setup,
        Workload workload,
        int concurrency,
        @Nullable Arrivals arrivals,
        @Nullable Job job) {
    /** What a point does in place of a steady load. */
    public enum Job {
        /** The engine runs {@code concurrency} requests by itself, with no server. */
        OFFLINE,
        /** One request fills whatever context the server has. */
        FILL;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** A closed loop. */
    public Point(Setup setup, Workload workload, int concurrency) {
        this(setup, workload, concurrency, null, null);
    }

    public boolean needsServer() {
        return job != Job.OFFLINE;
    }
}
