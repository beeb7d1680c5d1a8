package dev.phasebench.page;

import dev.phasebench.phase.Cell;
import dev.phasebench.plan.Slo;
import dev.phasebench.result.GpuFigures;
import dev.phasebench.result.Latency;
import dev.phasebench.result.Measurement;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A figure of a measured point, by which the report sets points side by side. */
record Yardstick(String name, String unit, Function<Cell, @Nullable Double> figure) {
    static final Yardstick ENERGY = new Yardstick(
            "Energy",
            "J per output token",
            cell -> Optional.ofNullable(cell.outcome().measurement())
                    .map(Measurement::gpu)
                    .map(GpuFigures::joulesPerToken)
                    .orElse(null));
    static final Yardstick ACCEPTANCE = new Yardstick(
            "Acceptance length",
            "tokens per step",
            cell -> cell.figures().server().specAcceptanceLength());

    static final List<Yardstick> ALL = List.of(
            new Yardstick(
                    "Output throughput",
                    "tok/s",
                    cell -> cell.figures().outputThroughput().mean()),
            new Yardstick("Requests", "per second", cell -> cell.figures().requestThroughput()),
            latency("median_ttft_ms"),
            latency("p99_ttft_ms"),
            latency("median_tpot_ms"),
            latency("p99_e2el_ms"),
            ACCEPTANCE,
            ENERGY);

    /** Takes one of {@link Slo#COLUMNS}. */
    static Yardstick latency(String column) {
        return new Yardstick(
                Latency.nameOf(column),
                "ms",
                cell -> cell.figures().latency(column).map(Latency::ms).orElse(null));
    }

    Optional<Double> of(Cell cell) {
        return cell.outcome().figures().map(figures -> figure.apply(cell));
    }

    String title() {
        return name + " (" + unit + ")";
    }
}
