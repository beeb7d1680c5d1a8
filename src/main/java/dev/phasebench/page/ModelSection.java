package dev.phasebench.page;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.phase.Cell;
import dev.phasebench.plan.Phase;
import dev.phasebench.report.Prices;
import dev.phasebench.report.SetupText;
import dev.phasebench.report.Table;
import dev.phasebench.result.Units;
import dev.phasebench.stats.Estimate;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.DoubleFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/** The evidence for one model's winner. */
record ModelSection(List<Contender> contenders) {
    Section build(String model, Distributions distributions) {
        return new Section(model)
                .with("Each variant at its best", Block.Rows.of(bests()))
                .with("Curves", withLegend(Curves.of(contenders)))
                .with(
                        "The sweep",
                        sweep(),
                        "Whiskers are 95% intervals. A solid bar is the set-up that was kept for its max-num-seqs.")
                .with(
                        "The matrix",
                        HeatMap.menu(contenders),
                        "Rows are concurrencies and columns are output tokens. A stronger colour is a higher"
                                + " figure. * has a warning, and – was not measured.")
                .with("Latency at each best point", withLegend(distributions.of(contenders)))
                .with("Acceptance, energy and cost at each best point", upkeep());
    }

    private Stream<Block> withLegend(Stream<Block> charts) {
        List<Block> all = charts.toList();
        var legend = new Block.Legend(contenders.stream()
                .filter(contender -> contender.measured(Phase.CURVE).findAny().isPresent())
                .map(Contender::series)
                .toList());
        return all.isEmpty() ? Stream.empty() : Stream.concat(Stream.of(legend), all.stream());
    }

    private Table bests() {
        var table = new Table(
                "Variant", "Set-up", "Concurrency", "Throughput", "p99 latency", "p99 TTFT", "Median TPOT", "Outcome");
        contenders.forEach(contender -> contender
                .best()
                .ifPresent(best -> table.add(
                        contender.series().name(),
                        SetupText.label(contender.target(), best.setup()),
                        Integer.toString(best.point().concurrency()),
                        Units.tokenRate(best.figures().outputThroughput()),
                        Units.millis(best.figures().e2el().p99()),
                        Units.millis(best.figures().ttft().p99()),
                        Yardstick.latency("median_tpot_ms")
                                .of(best)
                                .map(Units::millis)
                                .orElse("–"),
                        outcome(contender))));
        return table;
    }

    private static String outcome(Contender contender) {
        boolean tied = Stream.ofNullable(contender.standing().winner())
                .flatMap(choice -> choice.candidates().stream())
                .anyMatch(candidate ->
                        candidate.tied() && candidate.cell().target().equals(contender.target()));
        String exclusion =
                contender.standing().exclusions().get(contender.target().variant());
        return contender.hasWon() ? "winner" : tied ? "tied" : exclusion == null ? "" : "ruled out: " + exclusion;
    }

    private Stream<Block> sweep() {
        Throughput throughput = Throughput.comparing(contenders, Phase.SWEEP);
        List<Bars.Bar> bars = contenders.stream()
                .flatMap(contender -> contender.measured(Phase.SWEEP).map(cell -> {
                    Estimate rate = throughput.of(cell);
                    return new Bars.Bar(
                            contender.series(),
                            contender.label(cell),
                            rate.mean(),
                            requireNonNullElse(rate.halfWidth(), 0.0),
                            Units.tokenRate(rate),
                            contender
                                    .chosen(Phase.SWEEP)
                                    .anyMatch(kept -> kept.point().equals(cell.point())));
                }))
                .toList();
        return Bars.of(throughput.name(), bars);
    }

    private Stream<Block> upkeep() {
        List<Block> figures = Stream.of(
                        atBest(
                                Yardstick.ACCEPTANCE.name(),
                                Yardstick.ACCEPTANCE.unit(),
                                (contender, best) -> Yardstick.ACCEPTANCE.of(best),
                                Units::number),
                        atBest(
                                Yardstick.ENERGY.name(),
                                Yardstick.ENERGY.unit(),
                                (contender, best) -> Yardstick.ENERGY.of(best),
                                Units::number),
                        atBest(
                                "Cost",
                                "per million output tokens, in the plan's currency",
                                (contender, best) -> Prices.ofMillionTokens(
                                        contender.run().campaign().plan(), best.setup(), best.figures()),
                                Units::money))
                .flatMap(Function.identity())
                .toList();
        return figures.isEmpty() ? Stream.empty() : Stream.of(new Block.Row(figures));
    }

    private Stream<Block> atBest(
            String title,
            String unit,
            BiFunction<Contender, Cell, Optional<Double>> figure,
            DoubleFunction<String> text) {
        return Bars.of(
                title + " (" + unit + ")",
                contenders.stream()
                        .flatMap(contender -> contender
                                .best()
                                .flatMap(best -> figure.apply(contender, best))
                                .map(value -> new Bars.Bar(
                                        contender.series(),
                                        contender.series().name(),
                                        value,
                                        0,
                                        text.apply(value),
                                        true))
                                .stream())
                        .toList());
    }
}
