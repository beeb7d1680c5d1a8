package dev.phasebench.phase;

import dev.phasebench.plan.Loads;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.Setup;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Point;
import java.util.List;
import java.util.stream.Stream;

/** Measures each kept set-up at rising concurrency, and picks the variant's best point among them all. */
final class Curve {
    private Curve() {}

    static Step of(Cells cells, Shortlist shortlist) {
        Loads loads = cells.loads();
        List<Cell> all = shortlist.setups().stream()
                .flatMap(setup -> levels(loads, setup).stream()
                        .map(level -> cells.of(Phase.CURVE, new Point(setup, loads.workload(), level))))
                .toList();
        int undecided = shortlist.undecided().stream()
                .mapToInt(setup -> levels(loads, setup).size())
                .sum();
        boolean complete = undecided == 0 && all.stream().noneMatch(cell -> cell.is(Outcome.State.PENDING));
        List<Choice> best =
                complete ? Selection.byScore(Choice.Kind.BEST, all).stream().toList() : List.of();
        return new Step(Phase.CURVE, cells.target(), all, undecided, best);
    }

    /** Past its capacity a server only queues, so the curve stops there, and always goes that far. */
    private static List<Integer> levels(Loads loads, Setup setup) {
        return Stream.concat(
                        loads.curveConcurrency().stream().filter(level -> level < setup.capacity()),
                        Stream.of(setup.capacity()))
                .toList();
    }
}
