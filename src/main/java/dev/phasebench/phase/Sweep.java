package dev.phasebench.phase;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.plan.Loads;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.Setup;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Point;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Measures every set-up of the grid once, and keeps the fastest for each max-num-seqs and GPU count. */
record Sweep(Step step, Shortlist kept) {
    private record Group(int maxNumSeqs, int gpuCount) {}

    static Sweep of(Cells cells) {
        Loads loads = cells.loads();
        List<Cell> all = cells.target().setups().stream()
                .map(setup -> cells.of(
                        Phase.SWEEP,
                        new Point(
                                setup,
                                loads.workload(),
                                requireNonNullElse(loads.sweepConcurrency(), setup.capacity()))))
                .toList();
        Map<Group, List<Cell>> groups = all.stream()
                .collect(Collectors.groupingBy(
                        cell -> new Group(
                                cell.setup().maxNumSeqs(), cell.setup().gpuCount()),
                        LinkedHashMap::new,
                        Collectors.toList()));
        var choices = new ArrayList<Choice>();
        var undecided = new ArrayList<Setup>();
        for (List<Cell> group : groups.values()) {
            if (group.stream().anyMatch(cell -> cell.is(Outcome.State.PENDING))) {
                undecided.add(group.get(0).setup());
            } else {
                Selection.byThroughput(group).ifPresent(choices::add);
            }
        }
        List<Setup> kept =
                choices.stream().map(choice -> choice.chosen().setup()).toList();
        return new Sweep(new Step(Phase.SWEEP, cells.target(), all, 0, choices), new Shortlist(kept, undecided));
    }
}
