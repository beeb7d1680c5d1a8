package dev.phasebench.load;

import dev.phasebench.result.Arrivals;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How {@code bench load} sends one level's requests.
 *
 * @param maxOpen a request that is due waits in the client while this many are open
 * @param arrivals absent if all are due at once
 * @param requests absent to let the duration decide
 * @param duration nothing is sent after it
 */
public record Pace(
        int maxOpen,
        @Nullable Arrivals arrivals,
        @Nullable Integer requests,
        @Nullable Duration duration,
        long seed,
        Duration stallTimeout) {}
