package dev.phasebench.workload;

import dev.phasebench.plan.Range;
import dev.phasebench.plan.Workload;
import org.jspecify.annotations.Nullable;

/**
 * How a workload's lengths are drawn, and its file's rows picked.
 *
 * @param rows how many different rows to take at most
 * @param template whether a plain prompt for the completions route is put in the chat template
 * @param defaultOutputTokens for a row that gives no length and no answer
 * @param promptLimits the lengths that a row's own text may have
 * @param totalLimit for that text and the output together
 * @param minOutputTokens for a row's own length
 */
public record Sampling(
        int rows,
        long seed,
        boolean shuffle,
        boolean template,
        int defaultOutputTokens,
        @Nullable Range promptLimits,
        int totalLimit,
        int minOutputTokens) {

    /** Each launch has to tokenize its rows, so a plan takes no more than a point usually sends. */
    public static final Sampling OF_PLAN =
            new Sampling(1000, 0, true, true, Workload.DEFAULT_OUTPUT_TOKENS, null, Integer.MAX_VALUE, 1);
}
