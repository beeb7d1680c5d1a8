package dev.phasebench.stats;

import java.util.Optional;
import org.apache.commons.statistics.descriptive.Mean;
import org.apache.commons.statistics.descriptive.Quantile;

/**
 * The centre and upper tail of a sample, in the sample's own unit.
 *
 * <p>Percentiles interpolate linearly at rank {@code p * (n - 1)}, as NumPy and vLLM do.
 */
public record Summary(int count, double mean, double median, double p90, double p99) {
    private static final Quantile LINEAR =
            Quantile.withDefaults().with(Quantile.EstimationMethod.HF7).withCopy(true);

    /** Empty for an empty sample. */
    public static Optional<Summary> of(double... sample) {
        if (sample.length == 0) {
            return Optional.empty();
        }
        double[] at = LINEAR.evaluate(sample, 0.5, 0.9, 0.99);
        return Optional.of(new Summary(sample.length, Mean.of(sample).getAsDouble(), at[0], at[1], at[2]));
    }
}
