package dev.phasebench.phase;

import static java.util.Objects.requireNonNull;

import dev.phasebench.plan.Slo;
import dev.phasebench.result.Figures;
import dev.phasebench.result.Latency;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Units;
import dev.phasebench.stats.Summary;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Holds cells to a service objective. */
public record Objective(Slo slo) {
    /** A figure that is unknown meets no limit. */
    public boolean isMetBy(Figures figures) {
        return slo.limitsMs().keySet().stream()
                .allMatch(column -> figures.latency(column)
                        .filter(latency -> latency.ms() <= limit(latency))
                        .isPresent());
    }

    boolean isMetBy(Cell cell) {
        return cell.outcome().figures().filter(this::isMetBy).isPresent();
    }

    List<Latency> latencies(Cell cell) {
        return slo.limitsMs().keySet().stream()
                .flatMap(column -> cell.figures().latency(column).stream())
                .toList();
    }

    List<String> caveats(Cell chosen) {
        var caveats = new ArrayList<String>();
        if (chosen.point().concurrency() == chosen.setup().capacity()) {
            caveats.add("the list ended before the server did: the objective is still met at max-num-seqs "
                    + chosen.setup().maxNumSeqs() + ", so a larger one may do better");
        }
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
        Comparator<Latency> excess = Comparator.comparingDouble(latency -> latency.ms() / limit(latency));
        return cells.filter(cell -> cell.is(Outcome.State.OK))
                .flatMap(cell -> latencies(cell).stream().max(excess).map(worst -> Map.entry(cell, worst)).stream())
                .min(Map.Entry.comparingByValue(excess))
                .map(miss -> "none meets the objective. Nearest: "
                        + miss.getKey().target().variant() + " at concurrency "
                        + miss.getKey().point().concurrency() + ", with "
                        + miss.getValue().describe() + " against " + Units.number(limit(miss.getValue())));
    }

    private double limit(Latency latency) {
        return requireNonNull(slo.limitsMs().get(latency.column()));
    }
}
