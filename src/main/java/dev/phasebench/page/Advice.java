package dev.phasebench.page;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import dev.phasebench.phase.Choice;
import dev.phasebench.phase.Standing;
import dev.phasebench.report.Reasons;
import dev.phasebench.report.RunState;
import dev.phasebench.report.RunView;
import dev.phasebench.result.Examination;
import dev.phasebench.result.Figures;
import dev.phasebench.result.Units;
import dev.phasebench.result.Warning;
import dev.phasebench.stats.Change;
import dev.phasebench.stats.Estimate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The answer for one model of one run.
 *
 * @param headline what to deploy, or that there is nothing
 * @param certainty how it was chosen, and what it was tied with
 * @param doubts all that speaks against relying on it
 * @param command absent if there is no winner
 */
public record Advice(
        String subject,
        String headline,
        String detail,
        List<Stat> stats,
        List<String> certainty,
        List<String> doubts,
        @Nullable String command) {
    /** A figure, and a few words under it. */
    public record Stat(String name, String value, String note) {}

    /** {@code prefix} goes before each model's name. */
    static Stream<Advice> of(RunView run, String prefix) {
        RunState state = run.state();
        return run.campaign().standings().stream().flatMap(standing -> {
            String model = standing.model().name();
            return Stream.concat(
                    state.winners().stream()
                            .filter(winner -> winner.model().equals(model))
                            .map(winner -> {
                                var reasons = new Reasons(state, winner);
                                return new Advice(
                                        prefix + model,
                                        (winner.provisional() ? "Best so far: " : "Deploy ") + winner.variant(),
                                        winner.setup() + ", at concurrency " + winner.concurrency(),
                                        stats(winner, standing),
                                        certainty(reasons, standing),
                                        doubts(state, standing, reasons),
                                        winner.command());
                            }),
                    state.withoutWinner().stream()
                            .filter(none -> none.model().equals(model))
                            .map(none -> new Advice(
                                    prefix + model,
                                    "No winner",
                                    none.reason(),
                                    List.of(),
                                    List.of(),
                                    failures(state, model).toList(),
                                    null)));
        });
    }

    private static List<Stat> stats(RunState.Winner winner, Standing standing) {
        Figures figures = winner.figures();
        Estimate rate = figures.outputThroughput();
        var stats = new ArrayList<Stat>();
        stats.add(new Stat(
                "Throughput",
                Units.number(rate.mean()) + " tok/s",
                rate.halfWidth() == null ? "no interval" : "±" + Units.percent(rate.halfWidth() / rate.mean())));
        Change gain = winner.gainOverBase();
        standing.baseline()
                .ifPresent(base -> stats.add(new Stat(
                        "Gain over " + base.target().variant(),
                        Units.signedPercent(requireNonNull(gain).share()),
                        Units.interval(gain)
                                + (base.point().concurrency() == winner.concurrency()
                                        ? ""
                                        : "; its best is at concurrency "
                                                + base.point().concurrency()))));
        stats.add(new Stat(
                "p99 latency",
                Units.millis(figures.e2el().p99()),
                "median " + Units.millis(figures.e2el().median())));
        stats.add(new Stat(
                "p99 TTFT",
                Units.millis(figures.ttft().p99()),
                "median " + Units.millis(figures.ttft().median())));
        if (winner.costPerMillionTokens() != null) {
            stats.add(new Stat("Cost", Units.money(winner.costPerMillionTokens()), "per million output tokens"));
        }
        return stats;
    }

    private static List<String> certainty(Reasons reasons, Standing standing) {
        Map<Choice.Kind, String> ties = reasons.ties();
        var lines = new ArrayList<String>();
        long variants = requireNonNull(standing.winner()).candidates().size();
        lines.add(
                ties.containsKey(Choice.Kind.WINNER)
                        ? "Tied with " + ties.get(Choice.Kind.WINNER)
                                + (standing.model().loads().slo().hasLimits()
                                        ? "."
                                        : ", once p99 latency and its noise are weighed in.")
                        : variants == 1
                                ? "No other variant was in the running."
                                : "Ahead of every other variant by more than the noise.");
        lines.add(
                standing.model().loads().slo().hasLimits()
                        ? "Chosen for throughput per GPU within the objective."
                        : "Chosen for its balance of throughput per GPU and p99 latency, as the plan has no slo.");
        Optional.ofNullable(ties.get(Choice.Kind.KEPT))
                .ifPresent(rivals -> lines.add("Its set-up is tied with " + rivals + "."));
        Optional.ofNullable(ties.get(Choice.Kind.BEST))
                .ifPresent(rivals -> lines.add("Its point is tied with " + rivals + "."));
        reasons.of(Choice.Kind.RATE).ifPresent(rate -> lines.add("Arrival rate: " + rate + "."));
        lines.add(
                reasons.winner().launches() == 1
                        ? "Intervals are 95%, from one launch: they leave out the variation between launches."
                        : "Intervals are 95%, from " + reasons.winner().launches() + " launches.");
        return lines;
    }

    private static List<String> doubts(RunState state, Standing standing, Reasons reasons) {
        RunState.Winner winner = reasons.winner();
        return Stream.of(
                        Stream.of("not every variant is finished, so the winner may change")
                                .filter(text -> winner.provisional()),
                        state.probes().stream()
                                .filter(probed -> probed.model().equals(winner.model())
                                        && probed.variant().equals(winner.variant())
                                        && probed.examination().verdict() != Examination.Verdict.PASS)
                                .map(probed -> probed.examination().probe() + " "
                                        + probed.examination().describe()),
                        winner.warnings().stream().map(Warning::toString),
                        reasons.caveats().stream(),
                        standing.exclusions().entrySet().stream()
                                .map(ruledOut -> ruledOut.getKey() + " could not win, as " + ruledOut.getValue()),
                        failures(state, winner.model()))
                .flatMap(Function.identity())
                .toList();
    }

    private static Stream<String> failures(RunState state, String model) {
        return state.failures().stream()
                .filter(trouble -> trouble.model().equals(model))
                .collect(groupingBy(
                        trouble -> List.of(trouble.variant(), trouble.cause().label()), LinkedHashMap::new, counting()))
                .entrySet()
                .stream()
                .map(count -> count.getKey().get(0) + " lacks " + Units.count(count.getValue(), "point") + ": "
                        + count.getKey().get(1));
    }
}
