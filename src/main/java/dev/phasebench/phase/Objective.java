package dev.phasebench.phase;

import static java.util.Objects.requireNonNull;

import dev.phasebench.plan.Slo;
import dev.phasebench.result.Figures;
import dev.phasebench.result.Latency;
import dev.phasebench.result.Measurement;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Point;
import dev.phasebench.result.Units;
import dev.phasebench.stats.Summary;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Holds cells to a service objective. */
public record Objective(Slo slo) {
    /** {@code met} or {@code missed}; empty if there is no objective, or the point has no latencies. */
    public Optional<String> verdict(Point point, Outcome outcome) {
        return Optional.ofNullable(outcome.measurement())
                .map(Measurement::figures)
                .filter(figures -> slo.hasLimits() && point.needsServer())
                .map(figures -> isMetBy(figures) && !outcome.isOverloaded() ? "met" : "missed");
    }

    /** A figure that is unknown meets no limit. */
    private boolean isMetBy(Figures figures) {
        return slo.limitsMs().keySet().stream()
                .allMatch(column -> figures.latency(column)
                        .filter(latency -> latency.ms() <= limit(latency))
                        .isPresent());
    }

    /** A queue that keeps growing would pass any limit in time. */
    boolean isMetBy(Cell cell) {
        return cell.outcome().figures().filter(this::isMetBy).isPresent()
                && !cell.outcome().isOverloaded();
    }

    List<Latency> latencies(Cell cell) {
        return slo.limitsMs().keySet().stream()
                .flatMap(column -> cell.figures().latency(column).stream())
                .toList();
    }

    /** About the best of a variant's curve. */
    List<String> caveats(Cell chosen, List<Cell> curve) {
        var caveats = new ArrayList<String>();
        curve.stream()
                .max(Comparator.comparingInt(cell -> cell.point().concurrency()))
                .filter(this::isMetBy)
                .ifPresent(top ->
                        caveats.add("the list ended before the server did: the objective is still met at max-num-seqs "
                                + top.setup().maxNumSeqs() + ", so a larger one may do better"));
        for (Latency latency : latencies(chosen)) {
            Summary.Bounds interval = latency.interval();
            if (interval != null && interval.high() > limit(latency)) {
                caveats.add("the limit of " + Units.number(limit(latency)) + " lies inside the interval of "
                        + latency.describe());
            }
        }
        return caveats;
    }

    /** Says that none of the cells meets it, and how near the best came. Empty if none has figures. */
    Optional<String> nearestMiss(Stream<Cell> cells) {
        return nearest(cells)
                .flatMap(cell -> worst(cell)
                        .map(latency -> "none meets the objective. Nearest: "
                                + cell.target().variant() + " at concurrency "
                                + cell.point().concurrency() + ", with " + latency.describe() + " against "
                                + Units.number(limit(latency))));
    }

    /** The cell whose worst figure is the least over its limit. */
    Optional<Cell> nearest(Stream<Cell> cells) {
        return cells.filter(cell -> cell.is(Outcome.State.OK) && worst(cell).isPresent())
                .min(Comparator.comparingDouble(cell -> excess(worst(cell).orElseThrow())));
    }

    private Optional<Latency> worst(Cell cell) {
        return latencies(cell).stream().max(Comparator.comparingDouble(this::excess));
    }

    private double excess(Latency latency) {
        return latency.ms() / limit(latency);
    }

    private double limit(Latency latency) {
        return requireNonNull(slo.limitsMs().get(latency.column()));
    }
}
