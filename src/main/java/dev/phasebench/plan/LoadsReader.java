package dev.phasebench.plan;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Reads the settings of the phases, which the plan gives at the top and a model may override key by key. */
final class LoadsReader {
    static final int MAX_CONCURRENCY = 16_384;
    static final int MAX_TOKENS = 1 << 24;

    /** What one level of the plan hands down to the next. */
    record Settings(Loads loads, Grid grid) {
        static final Settings DEFAULT = new Settings(Loads.DEFAULT, Grid.DEFAULT);
    }

    private record Measuring(Measure measure, int launches) {}

    private record Sweep(@Nullable Integer concurrency, Grid grid) {}

    private LoadsReader() {}

    static Settings read(Section section, Settings inherited) {
        Loads above = inherited.loads;
        Workload workload = section.get("workload").section(keys -> workload(keys, above.workload()));
        Measuring measuring = section.get("measure")
                .section(keys -> new Measuring(
                        Measure.read(keys, above.measure()),
                        keys.get("launches").integer(1, 100).orElse(above.launches())));
        Slo slo = section.get("slo").section(keys -> Slo.read(keys, above.slo(), workload));
        Sweep sweep = section.get("sweep")
                .section(keys -> new Sweep(
                        resettable(
                                keys.get("concurrency"),
                                field -> field.integer(1, MAX_CONCURRENCY),
                                above.sweepConcurrency()),
                        inherited.grid.overriddenBy(keys.get("grid"))));
        List<Integer> curve = section.get("curve")
                .section(keys ->
                        keys.get("concurrency").integers(1, MAX_CONCURRENCY).orElse(above.curveConcurrency()));
        Loads.Matrix matrix = section.get("matrix")
                .section(keys -> new Loads.Matrix(
                        keys.get("concurrency")
                                .integers(1, MAX_CONCURRENCY)
                                .orElse(above.matrix().concurrency()),
                        keys.get("input_tokens")
                                .integers(1, MAX_TOKENS)
                                .orElse(above.matrix().inputTokens()),
                        keys.get("output_tokens")
                                .integers(1, MAX_TOKENS)
                                .orElse(above.matrix().outputTokens())));
        return new Settings(
                new Loads(workload, measuring.measure, measuring.launches, slo, sweep.concurrency, curve, matrix),
                sweep.grid);
    }

    private static Workload workload(Section keys, Workload above) {
        return new Workload(
                prompts(keys.get("prompts")).orElse(above.prompts()),
                keys.get("input_tokens").integer(1, MAX_TOKENS).orElse(above.inputTokens()),
                keys.get("output_tokens").integer(1, MAX_TOKENS).orElse(above.outputTokens()),
                resettable(keys.get("temperature"), field -> field.number(0, 2), above.temperature()));
    }

    private static Optional<Workload.Prompts> prompts(Field field) {
        return field.text().flatMap(name -> {
            Optional<Workload.Prompts> kind = Arrays.stream(Workload.Prompts.values())
                    .filter(prompts -> prompts.name().equalsIgnoreCase(name.strip()))
                    .findFirst();
            if (kind.isEmpty()) {
                field.reject("expected text or random, not \"" + name + '"');
            }
            return kind;
        });
    }

    /** For a key whose default is "absent": an explicit null goes back to that. */
    private static <T> @Nullable T resettable(Field field, Function<Field, Optional<T>> reader, @Nullable T inherited) {
        return field.isGiven() ? reader.apply(field).orElse(null) : inherited;
    }
}
