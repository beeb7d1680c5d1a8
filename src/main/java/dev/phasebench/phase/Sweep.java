package dev.phasebench.phase;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.plan.Loads;
import dev.phasebench.plan.Measure;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.Setup;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Point;
import java.util.ArrayList;
import java.util.Collections;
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
        var kept = new ArrayList<Setup>();
        var undecided = new ArrayList<Setup>();
        for (List<Cell> group : groups.values()) {
            group.forEach(cell -> all.add(cell.among(group)));
            if (group.stream().noneMatch(cell -> cell.is(Outcome.State.PENDING))) {
                List<Choice> own = Selection.kept(group, loads.slo());
                choices.addAll(own);
                own.forEach(choice -> kept.add(choice.chosen().setup()));
            } else if (group.size() == 1) {
                // With no rival it is as good as kept, so each of its launches can serve the later phases too.
                kept.add(group.get(0).setup());
            } else {
                undecided.addAll(Collections.nCopies(
                        loads.slo().hasLimits() ? 2 : 1, group.get(0).setup()));
            }
        }
        return new Sweep(new Step(Phase.SWEEP, cells.target(), all, 0, choices), new Shortlist(kept, undecided));
    }
}
