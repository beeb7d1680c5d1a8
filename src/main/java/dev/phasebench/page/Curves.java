package dev.phasebench.page;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.groupingBy;

import dev.phasebench.phase.Cell;
import dev.phasebench.plan.Phase;
import dev.phasebench.report.SetupText;
import dev.phasebench.result.Units;
import dev.phasebench.stats.Estimate;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The charts of a model's curves. */
final class Curves {
    private Curves() {}

    /**
     * Throughput against each latency that an objective limits, or else against the one that is scored; and then
     * against a user's speed.
     */
    static Stream<Block> of(List<Contender> contenders) {
        var limits = new LinkedHashMap<String, Double>();
        contenders.forEach(contender ->
                contender.standing().model().loads().slo().limitsMs().forEach(limits::putIfAbsent));
        List<Chart> charts = Stream.concat(
                        (limits.isEmpty() ? Set.of("p99_e2el_ms") : limits.keySet())
                                .stream()
                                        .map(column -> againstLatency(
                                                contenders, Yardstick.latency(column), limits.get(column))),
                        Stream.of(againstUserSpeed(contenders)))
                .filter(chart -> !chart.lines().isEmpty())
                .toList();
        return charts.isEmpty()
                ? Stream.empty()
                : Stream.of(
                        new Block.Row(charts),
                        new Block.Note("Each line is one set-up at rising concurrency, with 95% intervals. A ring marks"
                                + " a variant's best point, and its other set-ups are faint."));
    }

    private static Chart againstLatency(List<Contender> contenders, Yardstick latency, @Nullable Double limitMs) {
        List<Chart.Line> lines =
                lines(contenders, latency::of, cell -> cell.figures().outputThroughput());
        return new Chart(
                "Throughput against latency",
                Axis.ofTime(
                        latency.name(),
                        DoubleStream.concat(Chart.xs(lines), DoubleStream.of(requireNonNullElse(limitMs, 0.0)))),
                Axis.of("Output throughput (tok/s)", Chart.ys(lines)),
                lines,
                limitMs,
                true);
    }

    private static Chart againstUserSpeed(List<Contender> contenders) {
        List<Chart.Line> lines = lines(
                contenders,
                cell -> Yardstick.latency("median_tpot_ms")
                        .of(cell)
                        .filter(ms -> ms > 0)
                        .map(ms -> 1000 / ms),
                Cell::throughputPerGpu);
        return new Chart(
                "Throughput per GPU against speed per user",
                Axis.of("Median decode speed per user (tok/s)", Chart.xs(lines)),
                Axis.of("Output throughput per GPU (tok/s)", Chart.ys(lines)),
                lines,
                null,
                true);
    }

    private static List<Chart.Line> lines(
            List<Contender> contenders, Function<Cell, Optional<Double>> x, Function<Cell, Estimate> y) {
        var lines = new ArrayList<Chart.Line>();
        for (Contender contender : contenders) {
            contender
                    .measured(Phase.CURVE)
                    .filter(cell -> x.apply(cell).isPresent())
                    .collect(groupingBy(Cell::setup, LinkedHashMap::new, Collectors.toList()))
                    .forEach((setup, cells) -> lines.add(new Chart.Line(
                            contender.series(),
                            contender
                                    .best()
                                    .filter(best -> !best.setup().equals(setup))
                                    .isPresent(),
                            cells.stream()
                                    .map(cell ->
                                            dot(contender, cell, x.apply(cell).orElseThrow(), y.apply(cell)))
                                    .toList())));
        }
        lines.sort(Comparator.comparing(line -> !line.faint()));
        return lines;
    }

    private static Chart.Dot dot(Contender contender, Cell cell, double x, Estimate y) {
        boolean best = contender
                .best()
                .filter(chosen -> chosen.point().equals(cell.point()))
                .isPresent();
        return new Chart.Dot(
                x,
                y.mean(),
                requireNonNullElse(y.halfWidth(), 0.0),
                contender.label(cell) + " " + SetupText.load(cell.point()) + "\n"
                        + Units.tokenRate(cell.figures().outputThroughput()) + ", p99 latency "
                        + Units.millis(cell.figures().e2el().p99()) + ", p99 TTFT "
                        + Units.millis(cell.figures().ttft().p99()),
                best,
                best && contender.hasWon());
    }
}
