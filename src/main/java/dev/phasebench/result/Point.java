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
 * @param ceiling present if it is screened: measured on a launch with these higher limits, lowered to the set-up's
 */
public record Point(
        Setup setup,
        Workload workload,
        int concurrency,
        @Nullable Arrivals arrivals,
        @Nullable Job job,
        @Nullable Probing probing,
        @Nullable Ceiling ceiling) {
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
        this(setup, workload, concurrency, arrivals, job, null, null);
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
                        : new Probing(settings.single().withoutFile(), null, null),
                null);
    }

    public Point withWorkload(Workload other) {
        return new Point(setup, other, concurrency, arrivals, job, probing, ceiling);
    }

    /** The same load, screened. */
    public Point under(Ceiling limits) {
        return new Point(setup, workload, concurrency, arrivals, job, probing, limits);
    }

    /** The set-up that is started for it. */
    public Setup launched() {
        return ceiling == null ? setup : ceiling.launchFor(setup);
    }

    public boolean needsServer() {
        return job != Job.OFFLINE;
    }
}
