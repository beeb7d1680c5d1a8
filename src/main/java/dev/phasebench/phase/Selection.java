package dev.phasebench.phase;

import dev.phasebench.result.Outcome;
import dev.phasebench.stats.Scores;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The rules that choose. Only cells with figures take part, and an exact tie goes to the one listed first. */
final class Selection {
    private Selection() {}

    static Optional<Choice> byThroughput(List<Cell> cells) {
        List<Choice.Candidate> candidates = measured(cells).stream()
                .map(cell -> new Choice.Candidate(cell, cell.throughputPerGpu()))
                .toList();
        return pick(Choice.Kind.KEPT, candidates, "output throughput");
    }

    static Optional<Choice> byScore(Choice.Kind kind, List<Cell> cells) {
        List<Cell> measured = measured(cells);
        double[] scores = Scores.of(
                measured.stream().mapToDouble(Cell::throughputPerGpu).toArray(),
                measured.stream()
                        .mapToDouble(cell -> cell.figures().e2elMs().p99())
                        .toArray());
        return pick(
                kind,
                IntStream.range(0, scores.length)
                        .mapToObj(i -> new Choice.Candidate(measured.get(i), scores[i]))
                        .toList(),
                "score");
    }

    private static List<Cell> measured(List<Cell> cells) {
        return cells.stream().filter(cell -> cell.is(Outcome.State.OK)).toList();
    }

    private static Optional<Choice> pick(Choice.Kind kind, List<Choice.Candidate> candidates, String figure) {
        // Of two candidates, the faster often has the longer tail too, and then both score 0.
        Comparator<Choice.Candidate> order = Comparator.comparingDouble(Choice.Candidate::score)
                .thenComparingDouble(candidate -> candidate.cell().throughputPerGpu()
                        / candidate.cell().figures().e2elMs().p99());
        return candidates.stream()
                .reduce((first, second) -> order.compare(second, first) > 0 ? second : first)
                .map(best -> {
                    long equal = candidates.stream()
                            .filter(candidate -> candidate.score() == best.score())
                            .count();
                    String reason = candidates.size() == 1
                            ? "the only one with figures"
                            : equal == 1
                                    ? "the highest " + figure + " of " + candidates.size()
                                    : "one of " + equal + " with the same " + figure
                                            + ", and the most throughput for its p99 latency";
                    return new Choice(kind, best.cell(), candidates, reason);
                });
    }
}
