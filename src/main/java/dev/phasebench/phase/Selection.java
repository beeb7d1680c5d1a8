package dev.phasebench.phase;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.plan.Slo;
import dev.phasebench.result.Attempt;
import dev.phasebench.result.Latency;
import dev.phasebench.result.Launch;
import dev.phasebench.result.Outcome;
import dev.phasebench.stats.Estimate;
import dev.phasebench.stats.Scores;
import dev.phasebench.stats.Summary;
import dev.phasebench.stats.Ties;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The rules that choose. Only cells with figures take part. docs/method.md states them. */
final class Selection {
    private static final String SCORED_LATENCY = "p99_e2el_ms";

    /** Of two candidates, the faster often has the longer tail too, and then both score 0. */
    private static final Comparator<Choice.Candidate> MERIT =
            Comparator.comparingDouble(Choice.Candidate::score).thenComparingDouble(Selection::efficiency);

    private Selection() {}

    /** Where the fastest misses the objective, a slower set-up may serve more within it, and so is kept too. */
    static List<Choice> kept(List<Cell> group, Slo slo) {
        var objective = new Objective(slo);
        Optional<Choice> fastest = kept(group, "output throughput");
        Optional<Choice> within = fastest.filter(choice -> !objective.isMetBy(choice.chosen()))
                .flatMap(choice -> kept(
                                group.stream().filter(objective::isMetBy).toList(), "throughput within the objective")
                        .or(() -> objective
                                .nearest(group.stream())
                                .map(cell -> new Choice(
                                        Choice.Kind.KEPT,
                                        cell,
                                        choice.candidates(),
                                        "the nearest to the objective",
                                        List.of())))
                        .filter(other -> !other.chosen().equals(choice.chosen())));
        return Stream.of(fastest, within).flatMap(Optional::stream).toList();
    }

    /** A tie goes to the last in the grid. Its launch is still up, so its curve needs no other. */
    private static Optional<Choice> kept(List<Cell> group, String figure) {
        List<Choice.Candidate> candidates = byThroughput(measured(group), cell -> List.of());
        return leader(candidates)
                .map(leader -> choice(
                        Choice.Kind.KEPT,
                        candidates.stream()
                                .filter(Choice.Candidate::tied)
                                .reduce((first, second) -> second)
                                .orElse(leader),
                        candidates,
                        figure,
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
                        Stream.concat(
                                        choice.caveats().stream(),
                                        (kind == Choice.Kind.BEST
                                                        ? objective.caveats(choice.chosen(), cells)
                                                        : List.<String>of())
                                                .stream())
                                .toList()));
    }

    private static List<Choice.Candidate> byThroughput(List<Cell> cells, Function<Cell, List<Latency>> latencies) {
        var ties = new Ties(cells.size());
        return withTies(
                cells.stream()
                        .map(cell -> new Choice.Candidate(
                                cell, cell.throughputPerGpu().mean(), false, latencies.apply(cell)))
                        .toList(),
                (leader, other) -> leader.score() - other.score()
                        <= ties.tolerance(
                                leader.cell().throughputPerGpu(), other.cell().throughputPerGpu()));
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
                (leader, other) -> {
                    double throughput = ties.tolerance(
                            leader.cell().throughputPerGpu(), other.cell().throughputPerGpu());
                    double latency = ties.tolerance(p99(leader.cell()), p99(other.cell()));
                    // The two tolerances add up, as a slow spell spoils both figures at once.
                    // Equal scores say nothing of how far apart the two are, so what decides between them is judged.
                    return leader.score() == other.score()
                            ? Math.log(efficiency(leader) / efficiency(other))
                                    <= throughput
                                                    / leader.cell()
                                                            .throughputPerGpu()
                                                            .mean()
                                            + latency / p99(leader.cell()).mean()
                            : leader.score() - other.score()
                                    <= Scores.weight(throughputs) * throughput + Scores.weight(latencies) * latency;
                });
    }

    /**
     * Its interval takes samples to be independent, and may be absent. So it is at least the way down to p90, and no
     * surer than the speed.
     */
    private static Estimate p99(Cell cell) {
        Summary latency = cell.figures().e2el();
        Summary.Bounds interval = latency.intervals().get("p99");
        Estimate speed = cell.throughputPerGpu();
        double own =
                Math.max(latency.p99() - latency.p90(), interval == null ? 0 : (interval.high() - interval.low()) / 2);
        return new Estimate(
                latency.p99(),
                Math.max(own, latency.p99() * requireNonNullElse(speed.halfWidth(), 0.0) / speed.mean()),
                null);
    }

    private static double efficiency(Choice.Candidate candidate) {
        return candidate.cell().throughputPerGpu().mean()
                / candidate.cell().figures().e2el().p99();
    }

    /** {@code isClose} takes the leader, and then another. */
    private static List<Choice.Candidate> withTies(
            List<Choice.Candidate> candidates, BiPredicate<Choice.Candidate, Choice.Candidate> isClose) {
        Optional<Choice.Candidate> leader = leader(candidates);
        Predicate<Choice.Candidate> close = candidate -> isClose.test(leader.orElseThrow(), candidate);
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
        String reason = "the highest " + figure + " of " + candidates.size();
        if (candidates.size() == 1) {
            reason = "the only candidate by " + figure;
        } else if (tied > 0) {
            reason = "a tie in " + figure + " among " + tied + " of " + candidates.size() + ", which goes to "
                    + tieBreak;
        } else if (candidates.stream()
                        .filter(candidate -> candidate.score() == chosen.score())
                        .count()
                > 1) {
            reason = "a trade-off at an equal " + figure + ", in which it has the most throughput for its p99 latency";
        }
        return new Choice(
                kind,
                chosen.cell(),
                candidates,
                reason,
                coldCompiles(candidates.stream()
                        .filter(candidate ->
                                candidate.cell().target().equals(chosen.cell().target())
                                        && candidate.cell().setup().gpuCount()
                                                == chosen.cell().setup().gpuCount())
                        .toList()));
    }

    /** vLLM counts the memory of a cold compile against the KV cache. Only like set-ups have like caches. */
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
