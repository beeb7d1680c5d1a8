package dev.phasebench.stats;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.apache.commons.statistics.descriptive.Mean;
import org.apache.commons.statistics.descriptive.Quantile;
import org.apache.commons.statistics.distribution.BinomialDistribution;

/**
 * The centre and upper tail of a sample, in the sample's own unit.
 *
 * <p>Percentiles interpolate linearly at rank {@code p * (n - 1)}, as NumPy and vLLM do.
 *
 * @param intervals the 95% interval of each percentile for which the sample is large enough, by its name
 */
public record Summary(int count, double mean, double median, double p90, double p99, Map<String, Bounds> intervals) {
    /** The statistics by name, in the order of the CSV. */
    public static final List<String> NAMES = List.of("mean", "median", "p90", "p99");

    private static final Map<String, Double> LEVELS = Map.of("median", 0.5, "p90", 0.9, "p99", 0.99);
    private static final Quantile LINEAR =
            Quantile.withDefaults().with(Quantile.EstimationMethod.HF7).withCopy(true);

    /** The ends of an interval. */
    public record Bounds(double low, double high) {}

    /** Empty for an empty sample. */
    public static Optional<Summary> of(double... sample) {
        if (sample.length == 0) {
            return Optional.empty();
        }
        double[] sorted = sample.clone();
        Arrays.sort(sorted);
        double[] at = LINEAR.evaluate(sorted.length, rank -> sorted[rank], 0.5, 0.9, 0.99);
        var intervals = new TreeMap<String, Bounds>();
        LEVELS.forEach((name, level) -> interval(sorted, level).ifPresent(bounds -> intervals.put(name, bounds)));
        return Optional.of(new Summary(sample.length, Mean.of(sample).getAsDouble(), at[0], at[1], at[2], intervals));
    }

    /** Of several launches: the mean of each statistic, with an interval that spans all of theirs. */
    public static Summary across(List<Summary> launches) {
        var intervals = new TreeMap<>(launches.get(0).intervals);
        for (Summary launch : launches) {
            intervals.keySet().retainAll(launch.intervals.keySet());
            launch.intervals.forEach((name, own) -> intervals.computeIfPresent(
                    name, (unused, all) -> new Bounds(Math.min(own.low, all.low), Math.max(own.high, all.high))));
        }
        double[] means = NAMES.stream()
                .mapToDouble(name -> launches.stream()
                        .mapToDouble(launch -> launch.get(name))
                        .average()
                        .orElseThrow())
                .toArray();
        return new Summary(
                launches.stream().mapToInt(Summary::count).sum(), means[0], means[1], means[2], means[3], intervals);
    }

    /** Takes one of {@link #NAMES}. */
    public double get(String name) {
        return switch (name) {
            case "mean" -> mean;
            case "median" -> median;
            case "p90" -> p90;
            case "p99" -> p99;
            default -> throw new IllegalArgumentException(name);
        };
    }

    /** Between two of the values, whose ranks come from the binomial law. It takes the values to be independent. */
    private static Optional<Bounds> interval(double[] sorted, double level) {
        var below = BinomialDistribution.of(sorted.length, level);
        int low = below.inverseCumulativeProbability(0.025) - 1;
        int high = below.inverseCumulativeProbability(0.975);
        return low >= 0 && high < sorted.length ? Optional.of(new Bounds(sorted[low], sorted[high])) : Optional.empty();
    }
}
