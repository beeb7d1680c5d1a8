package dev.phasebench.sim;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The simulator's own settings, for which vLLM has no flags.
 *
 * @param timeScale real seconds for each simulated second
 * @param noise the standard deviation of the speed from one simulated second to the next, as a share
 * @param crashAt how many running requests kill the engine; absent for never
 * @param hangAt how many running requests stop it, while its health stays good; absent for never
 */
public record Knobs(
        double timeScale,
        double noise,
        long seed,
        Duration startup,
        String version,
        long kvCacheTokens,
        @Nullable Integer crashAt,
        @Nullable Integer hangAt) {
    public static final Knobs DEFAULT = new Knobs(1, 0.02, 0, Duration.ZERO, "1", 2_000_000, null, null);
}
