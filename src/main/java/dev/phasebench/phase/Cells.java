package dev.phasebench.phase;

import dev.phasebench.plan.Loads;
import dev.phasebench.plan.Measure;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.Target;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Point;
import dev.phasebench.result.Results;

/** Makes one target's cells, each with its outcome looked up. */
record Cells(Target target, Loads loads, Results results, Scope scope) {
    Cell of(Phase phase, Point point, Measure measure) {
        return new Cell(
                phase,
                target,
                point,
                measure,
                results.outcome(point, measure, failed -> scope.forgives(phase, target, failed)));
    }

    Cell of(Phase phase, Point point) {
        return of(phase, point, loads.measure());
    }

    Cell skipped(Phase phase, Point point) {
        return new Cell(phase, target, point, loads.measure(), new Outcome(Outcome.State.SKIPPED, null, null));
    }
}
