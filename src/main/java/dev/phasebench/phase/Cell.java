package dev.phasebench.phase;

import dev.phasebench.plan.Measure;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Target;
import dev.phasebench.result.Attempt;
import dev.phasebench.result.Failure;
import dev.phasebench.result.Figures;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Point;
import java.util.Optional;

/** A point that a phase wants for a target, with its stopping rule and where it stands. */
public record Cell(Phase phase, Target target, Point point, Measure measure, Outcome outcome) {
    public boolean is(Outcome.State state) {
        return outcome.state() == state;
    }

    public Setup setup() {
        return point.setup();
    }

    /** Only for a cell that is {@link Outcome.State#OK}. */
    public Figures figures() {
        return outcome.figures().orElseThrow();
    }

    /** Output tokens a second for each GPU, by which set-ups are compared. Only for a cell that is OK. */
    public double throughputPerGpu() {
        return figures().outputThroughput().mean() / setup().gpuCount();
    }

    /** The failure that speaks for it, if it has given up. */
    public Optional<Failure> failure() {
        return Optional.ofNullable(outcome.setback()).flatMap(Attempt::failure);
    }

    /** Whether the surroundings made it give up, until the next invocation. */
    public boolean isPutOff() {
        return failure().filter(failure -> failure.cause().liesInSurroundings()).isPresent();
    }

    /** What went wrong, or why it was skipped. */
    public Optional<String> trouble() {
        if (is(Outcome.State.SKIPPED)) {
            return Optional.of("concurrency " + point.concurrency() + " is above this launch's max-num-seqs of "
                    + setup().maxNumSeqs());
        }
        return Optional.ofNullable(outcome.setback())
                .flatMap(Attempt::describeFailure)
                .map(failure -> (is(Outcome.State.OK) ? "measuring it for longer failed; " : "") + failure);
    }
}
