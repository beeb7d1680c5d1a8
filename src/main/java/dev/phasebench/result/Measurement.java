package dev.phasebench.result;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What came of putting a load on a server: figures or a failure, never both.
 *
 * @param completed sampled requests that succeeded
 * @param failed requests that failed, sampled or not
 */
public record Measurement(
        int completed,
        int failed,
        @Nullable Figures figures,
        @Nullable Failure failure,
        List<Warning> warnings) {
    public Measurement {
        if ((figures == null) == (failure == null)) {
            throw new IllegalArgumentException("a measurement has either figures or a failure");
        }
    }

    /** For a failure that came before any request. */
    public static Measurement of(Failure failure) {
        return new Measurement(0, 0, null, failure, List.of());
    }
}
