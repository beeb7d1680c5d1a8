package dev.phasebench.stats;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.DoubleRange;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import org.junit.jupiter.api.Test;

class StatisticsTest {
    @Test
    void percentilesInterpolateAsNumPyDoes() {
        Summary summary = Summary.of(10, 1, 3, 2, 4).orElseThrow();
        assertThat(new double[] {summary.mean(), summary.median(), summary.p90(), summary.p99()})
                .containsExactly(new double[] {4, 3, 7.6, 9.76}, within(1e-9));
        assertThat(Summary.of()).isEmpty();
    }

    @Test
    void theIntervalIsStudentsAndNeedsTwoRepeats() {
        Estimate estimate = Estimate.of(90, 100, 110);
        assertThat(estimate.halfWidth()).isCloseTo(4.3027 * 10 / Math.sqrt(3), within(1e-3));
        assertThat(estimate.spreadPct()).isEqualTo(20);
        assertThat(Estimate.of(5)).isEqualTo(new Estimate(5, null, null));
    }

    @Test
    void nineteenIntervalsInTwentyHoldTheTrueMean() {
        var random = new Random(1);
        long held = Stream.generate(
                        () -> Estimate.of(random.nextGaussian(), random.nextGaussian(), random.nextGaussian()))
                .limit(2000)
                .filter(estimate -> Math.abs(estimate.mean()) <= estimate.halfWidth())
                .count();
        assertThat(held).isBetween(1870L, 1930L);
    }

    @Test
    void aPercentileHasAnIntervalOnlyWithEnoughSamples() {
        assertThat(Summary.of(IntStream.rangeClosed(1, 100).asDoubleStream().toArray())
                        .orElseThrow()
                        .intervals())
                .containsEntry("median", new Summary.Bounds(40, 61))
                .doesNotContainKey("p99");
        assertThat(Summary.of(new double[368]).orElseThrow().intervals()).containsKey("p99");
    }

    @Test
    void aTieIsUnderTwoPercentOrInsideAnIntervalThatWidensWithTheCandidates() {
        assertThat(new Ties(2).tolerance(new Estimate(100, 0.1, null), new Estimate(99, null, null)))
                .isEqualTo(2);
        assertThat(new Ties(2).tolerance(new Estimate(100, 3.0, null), new Estimate(100, 4.0, null)))
                .isCloseTo(5, within(1e-9));
        assertThat(new Ties(3).tolerance(new Estimate(100, 3.0, null), new Estimate(100, 4.0, null)))
                .isCloseTo(5 * 2.394 / 1.960, within(0.01));
    }

    @Test
    void aFigureThatBarelyVariesIsFlat() {
        assertThat(Scores.of(new double[] {100, 150, 200}, new double[] {1000, 1005, 1010}))
                .containsExactly(0, 0.5, 1);
        assertThat(Scores.of(new double[] {100, 150, 200}, new double[] {1000, 1000, 2000}))
                .containsExactly(0, 0.5, 0);
    }

    @Property(seed = "1")
    void percentilesAreOrderedAndScaleWithTheSample(
            @ForAll @Size(min = 1, max = 50) List<@DoubleRange(max = 1e6) Double> sample) {
        Summary summary = Summary.of(sample.stream().mapToDouble(value -> value).toArray())
                .orElseThrow();
        Summary doubled = Summary.of(
                        sample.stream().sorted().mapToDouble(value -> 2 * value).toArray())
                .orElseThrow();
        assertThat(List.of(
                        Collections.min(sample),
                        summary.median(),
                        summary.p90(),
                        summary.p99(),
                        Collections.max(sample)))
                .isSorted();
        assertThat(doubled.p99()).isEqualTo(2 * summary.p99());
    }

    @Property(seed = "2")
    void scoresDoNotDependOnUnits(
            @ForAll @Size(4) List<@IntRange(min = 1, max = 9999) Integer> rates,
            @ForAll @Size(4) List<@IntRange(min = 1, max = 9999) Integer> latencies) {
        double[] throughputs = rates.stream().mapToDouble(rate -> rate).toArray();
        assertThat(Scores.of(
                        throughputs,
                        latencies.stream()
                                .mapToDouble(millis -> millis / 1024.0)
                                .toArray()))
                .containsExactly(
                        Scores.of(
                                throughputs,
                                latencies.stream().mapToDouble(millis -> millis).toArray()),
                        within(1e-9));
    }
}
