package dev.phasebench.phase;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.plan.Loads;
import dev.phasebench.plan.Measure;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.Setup;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Point;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** Measures every set-up of the grid once, and keeps the fastest for each max-num-seqs and GPU count. */
record Sweep(Step step, Shortlist kept) {
    private record Group(int maxNumSeqs, int gpuCount) {}

    /** If a curve follows, it shares the kept points, which then need its number of samples. */
    static Sweep of(Cells cells, boolean curveFollows) {
        Loads loads = cells.loads();
        Measure measure = curveFollows ? loads.measure().forPercentiles() : loads.measure();
        var groups = new LinkedHashMap<Group, List<Cell>>();
        for (Setup setup : cells.target().setups()) {
            var point =
                    new Point(setup, loads.workload(), requireNonNullElse(loads.sweepConcurrency(), setup.capacity()));
            groups.computeIfAbsent(new Group(setup.maxNumSeqs(), setup.gpuCount()), unused -> new ArrayList<>())
                    .add(cells.of(Phase.SWEEP, point, measure));
        }
        var all = new ArrayList<Cell>();
        var choices = new ArrayList<Choice>();
        var undecided = new ArrayList<Setup>();
        for (List<Cell> group : groups.values()) {
            group.forEach(cell -> all.add(cell.among(group)));
            if (group.stream().anyMatch(cell -> cell.is(Outcome.State.PENDING))) {
                undecided.add(group.get(0).setup());
            } else {
                Selection.kept(group).ifPresent(choices::add);
            }
        }
        List<Setup> kept =
                choices.stream().map(choice -> choice.chosen().setup()).toList();
        return new Sweep(new Step(Phase.SWEEP, cells.target(), all, 0, choices), new Shortlist(kept, undecided));
    }
}
