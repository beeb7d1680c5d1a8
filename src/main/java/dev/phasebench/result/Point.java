package dev.phasebench.result;

import dev.phasebench.plan.Probing;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Workload;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One load against one set-up: a row of results. {@link PointIds} joins it with the facts to name it.
 *
 * @param concurrency how many requests are open; with {@code arrivals}, at most
 * @param arrivals absent for a closed loop
 * @param job absent for a steady load, and for a probe
 * @param probing present for a probe alone
 */
public record Point(
        Setup setup,
        Workload workload,
        int concurrency,
        @Nullable Arrivals arrivals,
        @Nullable Job job,
        @Nullable Probing probing) {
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

    public Point(Setup setup, Workload workload, int concurrency, @Nullable Arrivals arrivals, @Nullable Job job) {
        this(setup, workload, concurrency, arrivals, job, null);
    }

    /** A closed loop. */
    public Point(Setup setup, Workload workload, int concurrency) {
        this(setup, workload, concurrency, null, null);
    }

    /**
     * For the one probe that those settings are for. Any file of prompts becomes its workload, which counts by content.
     */
    public static Point probing(Setup setup, Probing settings) {
        String file = settings.file();
        return new Point(
                setup,
                new Workload(
                        file == null ? Workload.Prompts.TEXT : Workload.Prompts.FILE,
                        file,
                        null,
                        null,
                        null,
                        null,
                        Workload.Api.CHAT,
                        null),
                settings.soak() == null ? 1 : settings.soak().concurrency(),
                null,
                null,
                settings.single() == null
                        ? settings
                        : new Probing(settings.single().withoutFile(), null, null));
    }

    public Point withWorkload(Workload other) {
        return new Point(setup, other, concurrency, arrivals, job, probing);
    }

    public boolean needsServer() {
        return job != Job.OFFLINE;
    }
}
