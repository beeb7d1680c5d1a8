package dev.phasebench.result;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What a launch's GPUs did during a point's window. Each is absent if they did not say.
 *
 * @param memoryMib the most on any one, and likewise {@code temperatureC}
 * @param powerW of them all together, estimated from readings
 * @param powerCoverage the share of the window that those readings stand for
 * @param joulesPerToken for each output token
 */
public record GpuFigures(
        @Nullable Double memoryMib,
        @Nullable Double utilizationPct,
        @Nullable Double powerW,
        @Nullable Double powerCoverage,
        @Nullable Double joulesPerToken,
        @Nullable Double temperatureC,
        @Nullable Double clockMhz,
        @Nullable Double memoryClockMhz) {

    /** Of several launches: the mean of each figure that all of them have. */
    static GpuFigures across(List<GpuFigures> launches) {
        Function<Function<GpuFigures, @Nullable Double>, @Nullable Double> mean =
                figure -> launches.stream().map(figure).anyMatch(Objects::isNull)
                        ? null
                        : launches.stream()
                                        .mapToDouble(launch -> requireNonNull(figure.apply(launch)))
                                        .sum()
                                / launches.size();
        return new GpuFigures(
                mean.apply(GpuFigures::memoryMib),
                mean.apply(GpuFigures::utilizationPct),
                mean.apply(GpuFigures::powerW),
                mean.apply(GpuFigures::powerCoverage),
                mean.apply(GpuFigures::joulesPerToken),
                mean.apply(GpuFigures::temperatureC),
                mean.apply(GpuFigures::clockMhz),
                mean.apply(GpuFigures::memoryClockMhz));
    }
}
