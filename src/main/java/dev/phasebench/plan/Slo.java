package dev.phasebench.plan;

import com.fasterxml.jackson.annotation.JsonValue;
import dev.phasebench.stats.Summary;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** A service objective: upper limits in milliseconds, by the name of a latency column. It may have none. */
public record Slo(@JsonValue Map<String, Double> limitsMs) {
    /** The latency columns, in the order of the CSV. */
    public static final List<String> COLUMNS = Stream.of("ttft", "tpot", "itl", "e2el")
            .flatMap(latency -> Summary.NAMES.stream().map(statistic -> statistic + "_" + latency + "_ms"))
            .toList();

    public static final Slo NONE = new Slo(Map.of());

    private static final int MAX_MS = 86_400_000;

    /** A null takes an inherited limit away. */
    static Slo read(Section keys, Slo above, Workload workload) {
        var limits = new TreeMap<>(above.limitsMs);
        for (String column : COLUMNS) {
            Field field = keys.get(column);
            if (field.isGiven()) {
                limits.compute(
                        column, (unused, inherited) -> field.number(0, MAX_MS).orElse(null));
            }
            if (limits.containsKey(column)
                    && column.matches(".*(tpot|itl).*")
                    && Range.of(1).equals(workload.outputTokens())) {
                field.reject(
                        "a reply of one token has no such figure; raise workload.output_tokens, or drop the limit");
            }
        }
        return new Slo(limits);
    }

    public boolean hasLimits() {
        return !limitsMs.isEmpty();
    }
}
