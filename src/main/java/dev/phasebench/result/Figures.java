package dev.phasebench.result;

import static java.util.Objects.requireNonNull;

import dev.phasebench.plan.Slo;
import dev.phasebench.stats.Estimate;
import dev.phasebench.stats.Summary;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A point's steady state. docs/method.md has each formula. Throughputs are per second.
 *
 * @param repeatThroughputs the output throughput of each repeat
 * @param ttftMs absent for an offline point, and likewise {@code e2elMs}
 * @param tpotMs absent when no request had a second token, and likewise {@code itlMs}
 */
public record Figures(
        double durationS,
        double requestThroughput,
        Estimate outputThroughput,
        List<Double> repeatThroughputs,
        double totalTokenThroughput,
        @Nullable Summary ttftMs,
        @Nullable Summary tpotMs,
        @Nullable Summary itlMs,
        @Nullable Summary e2elMs,
        ServerFigures server) {
    /** Takes one of {@link Slo#COLUMNS}. */
    public Optional<Latency> latency(String column) {
        String statistic = column.substring(0, column.indexOf('_'));
        Summary summary = column.endsWith("ttft_ms")
                ? ttftMs
                : column.endsWith("tpot_ms") ? tpotMs : column.endsWith("itl_ms") ? itlMs : e2elMs;
        return Optional.ofNullable(summary)
                .map(known -> new Latency(
                        column,
                        known.get(statistic),
                        known.count(),
                        known.intervals().get(statistic)));
    }

    /** How fast the median request gets its tokens after the first. Empty for replies of one token. */
    public Optional<Double> tokensPerSecondPerUser() {
        return latency(Slo.USER_SPEED_COLUMN)
                .map(Latency::ms)
                .filter(ms -> ms > 0)
                .map(ms -> 1000 / ms);
    }

    /** The mean length of a reply, in tokens. */
    public double outputTokensPerRequest() {
        return outputThroughput.mean() / requestThroughput;
    }

    /** Only for a point that had a server. */
    public Summary ttft() {
        return requireNonNull(ttftMs);
    }

    /** Only for a point that had a server. */
    public Summary e2el() {
        return requireNonNull(e2elMs);
    }

    /** Each launch counts as one repeat. The server's figures are those of the last. */
    static Figures across(List<Figures> launches, Function<List<Estimate>, Estimate> mean) {
        return new Figures(
                launches.stream().mapToDouble(Figures::durationS).sum(),
                launches.stream()
                        .mapToDouble(Figures::requestThroughput)
                        .average()
                        .orElseThrow(),
                mean.apply(launches.stream().map(Figures::outputThroughput).toList()),
                launches.stream().map(launch -> launch.outputThroughput.mean()).toList(),
                launches.stream()
                        .mapToDouble(Figures::totalTokenThroughput)
                        .average()
                        .orElseThrow(),
                summary(launches, Figures::ttftMs),
                summary(launches, Figures::tpotMs),
                summary(launches, Figures::itlMs),
                summary(launches, Figures::e2elMs),
                launches.get(launches.size() - 1).server);
    }

    private static @Nullable Summary summary(List<Figures> launches, Function<Figures, @Nullable Summary> latency) {
        List<Summary> known = launches.stream()
                .flatMap(launch -> Stream.ofNullable(latency.apply(launch)))
                .toList();
        return known.isEmpty() ? null : Summary.across(known);
    }
}
