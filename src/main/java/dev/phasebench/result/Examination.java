package dev.phasebench.result;

import static java.util.stream.Collectors.joining;

import dev.phasebench.plan.Phase;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * What one probe found: {@code single}, {@code verify} or {@code soak}. docs/probes.md describes each part.
 *
 * @param timings of {@code single}'s prompts, and empty for the others
 * @param figures {@code soak}'s, by names that give their units. One that is unknown is absent
 * @param gpus as they were at the end
 */
public record Examination(
        Phase probe,
        Verdict verdict,
        List<Check> checks,
        List<Timing> timings,
        Map<String, Double> figures,
        List<GpuSnapshot> gpus) {
    /** Of it all. */
    public enum Verdict {
        PASS,
        FAIL,
        /** Nothing failed, but what matters could not be looked at. */
        INCONCLUSIVE;

        /** {@code conclusive} is whether enough was seen to pass. */
        public static Verdict of(List<Check> checks, boolean conclusive) {
            return checks.stream().anyMatch(check -> check.status().isFailure())
                    ? FAIL
                    : conclusive ? PASS : INCONCLUSIVE;
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** The gauges go by names that give their units. */
    public record GpuSnapshot(String index, String model, Map<String, Double> gauges, List<String> throttles) {}

    public List<Check> failures() {
        return checks.stream().filter(check -> check.status().isFailure()).toList();
    }

    public Optional<Check> check(String name) {
        return checks.stream().filter(check -> check.name().equals(name)).findFirst();
    }

    /** Such as {@code FAIL: 5 passed, 2 skipped; failed: tool_call}. */
    public String describe() {
        long skipped = checks.stream()
                .filter(check -> check.status() == Check.Status.SKIP)
                .count();
        return verdict.name() + ": " + (checks.size() - skipped - failures().size()) + " passed, " + skipped
                + " skipped"
                + (failures().isEmpty()
                        ? ""
                        : failures().stream()
                                .map(check ->
                                        check.name() + (check.status() == Check.Status.FAULT ? " (server fault)" : ""))
                                .collect(joining(", ", "; failed: ", "")));
    }
}
