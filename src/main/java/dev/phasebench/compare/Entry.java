package dev.phasebench.compare;

import static java.util.stream.Collectors.joining;

import dev.phasebench.plan.Setup;
import dev.phasebench.stats.Estimate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One result on one side of a comparison.
 *
 * @param modelId the Hub id or path
 * @param setup absent where the server was not ours
 * @param axes the flags and variables that its target's grid varies
 * @param failure absent if it was measured, and passed
 * @param figures by their columns' names
 * @param circumstances what else may explain a change, by name
 */
record Entry(
        String target,
        String modelId,
        @Nullable Setup setup,
        Set<String> axes,
        Asked load,
        @Nullable String failure,
        Map<String, Estimate> figures,
        Map<String, String> circumstances) {
    /** Its set-up's flags, with their dashes, and its variables. */
    static Map<String, String> settings(@Nullable Setup setup) {
        var settings = new TreeMap<String, String>();
        if (setup != null) {
            setup.args()
                    .flags()
                    .forEach((flag, values) ->
                            settings.put("--" + flag, values.isEmpty() ? "on" : String.join(" ", values)));
            settings.putAll(setup.env());
        }
        return settings;
    }

    /** Of repeats that have no intervals of their own. It has failed if any has. */
    static Entry meanOf(List<Entry> repeats) {
        Entry first = repeats.get(0);
        var figures = new LinkedHashMap<>(first.figures);
        figures.replaceAll((name, own) -> Estimate.of(repeats.stream()
                .flatMap(repeat -> Stream.ofNullable(repeat.figures.get(name)))
                .mapToDouble(Estimate::mean)
                .toArray()));
        return new Entry(
                first.target,
                first.modelId,
                first.setup,
                first.axes,
                first.load,
                repeats.stream()
                        .flatMap(repeat -> Stream.ofNullable(repeat.failure))
                        .findFirst()
                        .orElse(null),
                figures,
                first.circumstances);
    }

    /** Whether it had the same load as the other, and the same values on every axis of either grid. */
    boolean isLike(Entry other) {
        if (!load.isLike(other.load)) {
            return false;
        }
        Map<String, String> own = settings(setup);
        Map<String, String> others = settings(other.setup);
        return setup == null
                || other.setup == null
                || load.kind().equals(Asked.SMOKE)
                || Stream.concat(axes.stream(), other.axes.stream())
                        .allMatch(axis -> Objects.equals(own.get(axis), others.get(axis)));
    }

    /** Without its target. */
    String label() {
        Map<String, String> settings = settings(setup);
        settings.keySet().retainAll(axes);
        return Stream.concat(
                        settings.entrySet().stream()
                                .map(setting -> setting.getKey()
                                                .replaceFirst("^--(max-num-)?", "")
                                                .replace("batched-tokens", "batched")
                                        + "=" + setting.getValue()),
                        Stream.of(load.toString()))
                .collect(joining(" "));
    }
}
