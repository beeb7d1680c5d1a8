package dev.phasebench.result;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Where a point stands.
 *
 * @param attempt the one that speaks for the point. A pending point has one if it failed and will be tried again, or
 *     if it was measured more briefly than is now asked
 * @param setback the failure at which it was given up. A point that is OK has one if measuring it for longer failed
 */
public record Outcome(
        State state, @Nullable Attempt attempt, @Nullable Attempt setback) {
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
     * Folds a point's attempts. The longest success that is enough stands, or else the longest; failures count only if
     * they came after it.
     *
     * @param attempts oldest first
     */
    public static Outcome of(List<Attempt> attempts, Predicate<Attempt> enough) {
        Comparator<Attempt> merit = Comparator.comparing(enough::test).thenComparingInt(Attempt::requestsAsked);
        Attempt best = null;
        var failures = new ArrayList<Attempt>();
        for (Attempt attempt : attempts) {
            if (attempt.failure().isPresent()) {
                failures.add(attempt);
            } else {
                best = best == null || merit.compare(attempt, best) >= 0 ? attempt : best;
                failures.clear();
            }
        }
        State state = afterFailures(failures);
        Attempt lastFailure = failures.isEmpty() ? null : failures.get(failures.size() - 1);
        if (best != null && enough.test(best)) {
            return new Outcome(State.OK, best, null);
        }
        if (state == State.PENDING) {
            return new Outcome(state, best == null ? lastFailure : best, null);
        }
        return best == null ? new Outcome(state, lastFailure, lastFailure) : new Outcome(State.OK, best, lastFailure);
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
