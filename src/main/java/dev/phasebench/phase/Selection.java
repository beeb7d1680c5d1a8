package dev.phasebench.phase;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.plan.Slo;
import dev.phasebench.result.Attempt;
import dev.phasebench.result.Latency;
import dev.phasebench.result.Launch;
import dev.phasebench.result.Outcome;
import dev.phasebench.stats.Scores;
import dev.phasebench.stats.Ties;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.ToDoubleBiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The rules that choose. Only cells with figures take part. docs/method.md states them. */
final class Selection {
    private static final String SCORED_LATENCY = "p99_e2el_ms";

    /** Of two candidates, the faster often has the longer tail too, and then both score 0. */
    private static final Comparator<Choice.Candidate> MERIT = Comparator.comparingDouble(Choice.Candidate::score)
            .thenComparingDouble(
                    candidate -> candidate.cell().throughputPerGpu().mean()
                            / candidate.cell().figures().e2elMs().p99());

    private Selection() {}

    /** A tie goes to the last in the grid. Its launch is still up, so its curve needs no other. */
    static Optional<Choice> kept(List<Cell> group) {
        List<Choice.Candidate> candidates = byThroughput(measured(group), cell -> List.of());
        return leader(candidates)
                .map(leader -> choice(
                        Choice.Kind.KEPT,
                        candidates.stream()
                                .filter(Choice.Candidate::tied)
                                .reduce((first, second) -> second)
                                .orElse(leader),
                        candidates,
                        "output throughput",
                        "the last in the grid"));
    }

    static Optional<Choice> best(Choice.Kind kind, List<Cell> cells, Slo slo) {
        if (!slo.hasLimits()) {
            List<Choice.Candidate> candidates = byScore(measured(cells));
            return leader(candidates)
                    .map(leader -> choice(
                            kind,
                            leader,
                            candidates,
                            "score",
                            "the higher score, then the most throughput for its p99 latency"));
        }
        var objective = new Objective(slo);
        List<Choice.Candidate> candidates =
                byThroughput(cells.stream().filter(objective::isMetBy).toList(), objective::latencies);
        return leader(candidates)
                .map(leader -> choice(kind, leader, candidates, "throughput within the objective", "the higher figure"))
                .map(choice -> new Choice(
                        kind,
                        choice.chosen(),
                        candidates,
                        choice.reason(),
                        Stream.concat(choice.caveats().stream(), objective.caveats(choice.chosen()).stream())
                                .toList()));
    }

    private static List<Choice.Candidate> byThroughput(List<Cell> cells, Function<Cell, List<Latency>> latencies) {
        var ties = new Ties(cells.size());
        return withTies(
                cells.stream()
                        .map(cell -> new Choice.Candidate(
                                cell, cell.throughputPerGpu().mean(), false, latencies.apply(cell)))
                        .toList(),
                (one, other) -> ties.tolerance(one.throughputPerGpu(), other.throughputPerGpu()));
    }

    private static List<Choice.Candidate> byScore(List<Cell> cells) {
        double[] throughputs = cells.stream()
                .mapToDouble(cell -> cell.throughputPerGpu().mean())
                .toArray();
        double[] latencies =
                cells.stream().mapToDouble(cell -> scoredLatency(cell).ms()).toArray();
        double[] scores = Scores.of(throughputs, latencies);
        var ties = new Ties(cells.size());
        return withTies(
                IntStream.range(0, scores.length)
                        .mapToObj(i -> new Choice.Candidate(
                                cells.get(i), scores[i], false, List.of(scoredLatency(cells.get(i)))))
                        .toList(),
                (one, other) -> Math.hypot(
                        Scores.weight(throughputs) * ties.tolerance(one.throughputPerGpu(), other.throughputPerGpu()),
                        Scores.weight(latencies)
                                * ties.tolerance(
                                        scoredLatency(one).asEstimate(),
                                        scoredLatency(other).asEstimate())));
    }

    /** {@code tolerance} gives the largest difference in score between two cells that is a tie. */
    private static List<Choice.Candidate> withTies(
            List<Choice.Candidate> candidates, ToDoubleBiFunction<Cell, Cell> tolerance) {
        Optional<Choice.Candidate> leader = leader(candidates);
        Predicate<Choice.Candidate> close = candidate -> leader.orElseThrow().score() - candidate.score()
                <= tolerance.applyAsDouble(leader.orElseThrow().cell(), candidate.cell());
        boolean isTie = candidates.stream().filter(close).count() > 1;
        return candidates.stream()
                .map(candidate -> new Choice.Candidate(
                        candidate.cell(), candidate.score(), isTie && close.test(candidate), candidate.latencies()))
                .toList();
    }

    private static Optional<Choice.Candidate> leader(List<Choice.Candidate> candidates) {
        return candidates.stream().reduce((first, second) -> MERIT.compare(second, first) > 0 ? second : first);
    }

    private static Choice choice(
            Choice.Kind kind,
            Choice.Candidate chosen,
            List<Choice.Candidate> candidates,
            String figure,
            String tieBreak) {
        long tied = candidates.stream().filter(Choice.Candidate::tied).count();
        String reason = candidates.size() == 1
                ? "the only candidate"
                : tied == 0
                        ? "the highest " + figure + " of " + candidates.size()
                        : "a tie in " + figure + " among " + tied + " of " + candidates.size() + ", which goes to "
                                + tieBreak;
        return new Choice(kind, chosen.cell(), candidates, reason, coldCompiles(candidates));
    }

    /** vLLM counts the memory of a cold compile against the KV cache. */
    private static List<String> coldCompiles(List<Choice.Candidate> candidates) {
        long warmTokens = candidates.stream()
                .flatMap(candidate -> launches(candidate.cell()))
                .filter(launch -> !Boolean.TRUE.equals(launch.compiledCold()))
                .mapToLong(launch -> requireNonNullElse(launch.kvCacheTokens(), 0L))
                .max()
                .orElse(0);
        return candidates.stream()
                .flatMap(candidate -> launches(candidate.cell()))
                .filter(launch -> Boolean.TRUE.equals(launch.compiledCold())
                        && requireNonNullElse(launch.kvCacheTokens(), warmTokens) < warmTokens)
                .map(launch -> "one side compiled cold, which shrinks the KV cache: it had " + launch.kvCacheTokens()
                        + " tokens against " + warmTokens + " (" + launch.log() + ")")
                .distinct()
                .toList();
    }

    private static Stream<Launch> launches(Cell cell) {
        return cell.outcome().counted().stream().map(Attempt::launch);
    }

    private static Latency scoredLatency(Cell cell) {
        return cell.figures().latency(SCORED_LATENCY).orElseThrow();
    }

    private static List<Cell> measured(List<Cell> cells) {
        return cells.stream().filter(cell -> cell.is(Outcome.State.OK)).toList();
    }
}
