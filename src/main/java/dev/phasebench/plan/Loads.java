package dev.phasebench.plan;

import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The settings of the phases, for one model.
 *
 * @param launches on how many fresh launches each point is measured
 * @param sweepConcurrency absent for each launch's own capacity
 */
public record Loads(
        Workload workload,
        Measure measure,
        int launches,
        Slo slo,
        @Nullable Integer sweepConcurrency,
        List<Integer> curveConcurrency,
        Matrix matrix,
        Rate rate,
        Offline offline) {

    public static final int MAX_CONCURRENCY = 16_384;

    /** The three axes of the matrix, each ascending. */
    public record Matrix(List<Integer> concurrency, List<Integer> inputTokens, List<Integer> outputTokens) {}

    /** The arrival rates, ascending, and for how long each is kept up. */
    public record Rate(List<Double> requestsPerSecond, Duration duration) {}

    /** The batch that the engine works through by itself. */
    public record Offline(int requests, int inputTokens, int outputTokens) {}

    static final Loads DEFAULT = new Loads(
            WorkloadReader.completed(WorkloadReader.UNSET),
            Measure.DEFAULT,
            1,
            Slo.NONE,
            null,
            List.of(8, 16, 24, 32, 48, 64),
            new Matrix(List.of(16, 32, 48, 64), List.of(1024, 2048), List.of(1, 10, 50, 100, 250, 500)),
            new Rate(List.of(1.0, 4.0), Duration.ofMinutes(3)),
            new Offline(1000, 1024, 512));
}
