package dev.phasebench.plan;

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
        Matrix matrix) {
    /** The three axes of the matrix, each ascending. */
    public record Matrix(List<Integer> concurrency, List<Integer> inputTokens, List<Integer> outputTokens) {}

    static final Loads DEFAULT = new Loads(
            new Workload(Workload.Prompts.TEXT, 2048, 500, null),
            Measure.DEFAULT,
            1,
            Slo.NONE,
            null,
            List.of(8, 16, 24, 32, 48, 64),
            new Matrix(List.of(16, 32, 48, 64), List.of(1024, 2048), List.of(1, 10, 50, 100, 250, 500)));
}
