package dev.phasebench.result;

import dev.phasebench.plan.Measure;
import dev.phasebench.plan.Phase;
import java.time.Instant;
import java.util.Optional;

/**
 * An immutable record of measuring one point, or of failing to launch a server for it.
 *
 * @param id unique, and ordered by time
 * @param phase with {@code model} and {@code variant}, who wanted the point; others may share the result
 * @param facts those from which the ids were formed
 */
public record Attempt(
        String id,
        String pointId,
        String setupId,
        Phase phase,
        String model,
        String variant,
        Point point,
        Measure measure,
        Facts facts,
        Launch launch,
        Instant startedAt,
        Measurement measurement) {
    public Optional<Figures> figures() {
        return Optional.ofNullable(measurement.figures());
    }

    public Optional<Failure> failure() {
        return Optional.ofNullable(measurement.failure());
    }

    /** How many requests its stopping rule asked for. */
    public int requestsAsked() {
        return measure.totalRequests(point.concurrency());
    }

    /** The failure with its log's path, or nothing for a success. */
    public Optional<String> describeFailure() {
        return failure().map(failure -> failure.describe() + " Log: " + launch.log());
    }
}
