package dev.phasebench.phase;

import dev.phasebench.plan.Phase;
import dev.phasebench.plan.ServerArgs;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Target;
import dev.phasebench.result.Attempt;
import dev.phasebench.result.Examination;
import dev.phasebench.result.Failure;
import dev.phasebench.result.Figures;
import dev.phasebench.result.Goal;
import dev.phasebench.result.Measurement;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Point;
import dev.phasebench.result.Room;
import dev.phasebench.stats.Estimate;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A point that a phase wants for a target, with its stopping rule and where it stands.
 *
 * @param whySkipped present if, and only if, it is skipped
 */
public record Cell(
        Phase phase,
        Target target,
        Point point,
        Goal goal,
        Outcome outcome,
        @Nullable String whySkipped) {
    public boolean is(Outcome.State state) {
        return outcome.state() == state;
    }

    public Setup setup() {
        return point.setup();
    }

    /** The set-up that is started for it. */
    public Setup launched() {
        return point.launched();
    }

    public boolean isScreened() {
        return point.ceiling() != null;
    }

    /** Only for a cell that is {@link Outcome.State#OK}. */
    public Figures figures() {
        return outcome.figures().orElseThrow();
    }

    /** Output tokens a second for each GPU, by which set-ups are compared. Only for a cell that is OK. */
    public Estimate throughputPerGpu() {
        return figures().outputThroughput().dividedBy(setup().gpuCount());
    }

    /** What it found, if it is a probe that has run. */
    public Optional<Examination> examination() {
        return Optional.ofNullable(outcome.measurement()).map(Measurement::examination);
    }

    public boolean hasFailedCheck() {
        return examination().filter(found -> !found.failures().isEmpty()).isPresent();
    }

    /** The context that its launch had or tried, as far as that is known. */
    public Optional<Integer> context() {
        return Optional.ofNullable(outcome.attempt())
                .map(attempt -> attempt.launch().room())
                .map(Room::maxModelLen)
                .or(() -> setup().args().count(ServerArgs.MAX_MODEL_LEN));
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
        return Optional.ofNullable(whySkipped)
                .or(() -> Optional.ofNullable(outcome.setback())
                        .flatMap(Attempt::describeFailure)
                        .map(failure -> (is(Outcome.State.OK) ? "measuring it for longer failed; " : "") + failure));
    }

    /** This cell, to be measured against the others of its group. */
    Cell among(List<Cell> group) {
        List<Estimate> rivals = group.stream()
                .filter(other -> other.is(Outcome.State.OK))
                .map(other -> other.figures().outputThroughput())
                .toList();
        int contestants = rivals.size()
                + (int) group.stream()
                        .filter(other -> other.is(Outcome.State.PENDING))
                        .count();
        return is(Outcome.State.PENDING)
                ? new Cell(phase, target, point, new Goal(goal.measure(), contestants, rivals), outcome, whySkipped)
                : this;
    }
}
