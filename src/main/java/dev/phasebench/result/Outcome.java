package dev.phasebench.result;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a point stands.
 *
 * @param attempt the one that speaks for the point. A pending point has one if it failed and will be tried again, or
 *     if it was measured more briefly than is now asked
 */
public record Outcome(State state, @Nullable Attempt attempt) {
    /** The states of a point. */
    public enum State {
        PENDING,
        OK,
        FAILED,
        /** The surroundings kept it from being measured. The next invocation tries again. */
        BLOCKED,
        /** The plan asks for it, but its set-up cannot run it. */
        SKIPPED
    }

    /**
     * Folds a point's attempts. The longest success stands; failures count only if they came after it.
     *
     * @param attempts oldest first
     */
    public static Outcome of(List<Attempt> attempts, int requestsWanted) {
        Attempt best = null;
        var failures = new ArrayList<Attempt>();
        for (Attempt attempt : attempts) {
            if (attempt.failure().isPresent()) {
                failures.add(attempt);
            } else {
                best = best == null || attempt.requestsAsked() >= best.requestsAsked() ? attempt : best;
                failures.clear();
            }
        }
        State state = afterFailures(failures);
        if (best != null) {
            boolean settled = best.requestsAsked() >= requestsWanted || state != State.PENDING;
            return new Outcome(settled ? State.OK : State.PENDING, best);
        }
        return new Outcome(state, failures.isEmpty() ? null : failures.get(failures.size() - 1));
    }

    /** Failures count together only if they are alike, so a port that was taken does not halve a point's chances. */
    private static State afterFailures(List<Attempt> failures) {
        if (failures.isEmpty()) {
            return State.PENDING;
        }
        Attempt last = failures.get(failures.size() - 1);
        Failure failure = last.failure().orElseThrow();
        boolean surroundings = failure.cause().liesInSurroundings();
        long alike = failures.stream()
                .filter(other -> other.launch().ready() == last.launch().ready())
                .filter(other -> other.failure().orElseThrow().cause().liesInSurroundings() == surroundings)
                .count();
        if (alike < failure.tries()) {
            return State.PENDING;
        }
        return surroundings ? State.BLOCKED : State.FAILED;
    }

    /** The figures that may take part in a choice. */
    public Optional<Figures> figures() {
        return state == State.OK && attempt != null ? attempt.figures() : Optional.empty();
    }
}
