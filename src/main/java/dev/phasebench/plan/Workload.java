package dev.phasebench.plan;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The requests of a point. Both lengths are exact.
 *
 * @param temperature absent for the model's own default
 */
public record Workload(
        Prompts prompts,
        int inputTokens,
        int outputTokens,
        @Nullable Double temperature) {
    /** What prompts are made of. */
    public enum Prompts {
        TEXT,
        RANDOM;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    public Workload withLengths(int input, int output) {
        return new Workload(prompts, input, output, temperature);
    }
}
