package dev.phasebench.phase;

import dev.phasebench.stats.Scores;
import java.util.List;
import java.util.Locale;

/**
 * A cell that was picked over others.
 *
 * @param candidates all that took part, the chosen one included, with the figure that decided
 */
public record Choice(Kind kind, Cell chosen, List<Candidate> candidates, String reason) {
    /** What was chosen. */
    public enum Kind {
        /** The sweep's best set-up for one max-num-seqs and GPU count. */
        KEPT,
        /** A variant's best curve point. */
        BEST,
        /** A model's best variant. */
        WINNER;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** The score is throughput per GPU for {@link Kind#KEPT}, and that of {@link Scores} otherwise. */
    public record Candidate(Cell cell, double score) {}
}
