package dev.phasebench.result;

import dev.phasebench.stats.Estimate;
import dev.phasebench.stats.Summary;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A point's steady state. docs/method.md has each formula. Throughputs are per second.
 *
 * @param repeatThroughputs the output throughput of each repeat
 * @param tpotMs absent when no request had a second token, and likewise {@code itlMs}
 */
public record Figures(
        double durationS,
        double requestThroughput,
        Estimate outputThroughput,
        List<Double> repeatThroughputs,
        double totalTokenThroughput,
        Summary ttftMs,
        @Nullable Summary tpotMs,
        @Nullable Summary itlMs,
        Summary e2elMs,
        ServerFigures server) {}
