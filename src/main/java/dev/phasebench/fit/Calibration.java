package dev.phasebench.fit;

import org.jspecify.annotations.Nullable;

/**
 * An estimate beside what a launch reported.
 *
 * @param kvTokensAtReportedSize what the estimate makes of the launch's own cache size, which tests the layers alone
 * @param whyNoEstimate present if, and only if, {@code predicted} is absent
 */
public record Calibration(
        String launch,
        Reported reported,
        @Nullable Fit predicted,
        @Nullable Long kvTokensAtReportedSize,
        @Nullable String whyNoEstimate) {

    /** Sizes are for each GPU, and absent where the server did not say. */
    public record Reported(
            boolean launched,
            @Nullable Double weightsGib,
            @Nullable Double kvCacheGib,
            @Nullable Long kvTokens) {}
}
