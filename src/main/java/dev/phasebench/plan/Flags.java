package dev.phasebench.plan;

import static java.util.Objects.requireNonNull;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads flags of {@code vllm serve} from a plan. */
final class Flags {
    private static final Map<String, String> SHORT_NAMES = Map.of(
            "tp",
            ServerArgs.TENSOR_PARALLEL,
            "pp",
            "pipeline-parallel-size",
            "dp",
            ServerArgs.DATA_PARALLEL,
            "q",
            "quantization",
            "sc",
            ServerArgs.SPECULATIVE_CONFIG,
            "cc",
            "compilation-config");

    private static final List<String> COUNTS = Stream.concat(
                    Stream.of(ServerArgs.MAX_NUM_SEQS, ServerArgs.MAX_BATCHED_TOKENS),
                    ServerArgs.PARALLEL_SIZES.stream())
            .toList();

    /** vLLM accepts any unique abbreviation of these, which would change a launch behind our back. */
    private static final List<String> FAMILIAR = Stream.concat(
                    COUNTS.stream(),
                    Stream.of(ServerArgs.MAX_MODEL_LEN, ServerArgs.SPECULATIVE_CONFIG, ServerArgs.UTILIZATION))
            .toList();

    private static final Map<String, String> REFUSED = Map.of(
            "model", "the model goes under models, as `model: ID`",
            "config", "flags in another file would be missing from the results; copy them into args",
            "uds", "servers are measured on a loopback port; remove it",
            "ssl-keyfile", "servers are measured over plain HTTP on loopback; remove it",
            "ssl-certfile", "servers are measured over plain HTTP on loopback; remove it");

    private Flags() {}

    static boolean isFamiliar(String key) {
        return FAMILIAR.contains(name(key));
    }

    /** The one spelling of a flag. What follows a dot is a JSON key, whose underscores matter. */
    static String name(String key) {
        String[] parts = key.strip().replaceFirst("^-+", "").split("\\.", 2);
        String flag = parts[0].replace('_', '-');
        return SHORT_NAMES.getOrDefault(flag, flag) + (parts.length == 2 ? "." + parts[1] : "");
    }

    /** A map of flags by their one spelling, less those that cannot be right. */
    static Map<String, Field> byName(Map<String, Field> entries) {
        var flags = new LinkedHashMap<String, Field>();
        entries.forEach((key, field) -> {
            String flag = name(key);
            if (!flag.matches("[A-Za-z][\\w.+-]*")) {
                field.reject("not a flag's name. Write a flag and its value as `max-model-len: 4096`");
            } else if (REFUSED.containsKey(flag)) {
                field.reject(REFUSED.get(flag));
            } else if (flags.containsKey(ServerArgs.opposite(flag)) || flags.put(flag, field) != null) {
                field.reject("given twice in different spellings; keep one");
            } else if (!FAMILIAR.contains(flag) && !flag.contains(".")) {
                Spelling.nearest(flag, FAMILIAR, 2)
                        .ifPresent(near -> field.reject("unknown flag. Did you mean " + near + "?"));
            }
        });
        return flags;
    }

    /** {@code args} with the flag set to the field's value, or removed if that is null. */
    static ServerArgs set(ServerArgs args, String flag, Field field) {
        if (!field.hasValue()) {
            return args.without(flag);
        }
        if (COUNTS.contains(flag) || flag.equals(ServerArgs.MAX_MODEL_LEN)) {
            return count(flag, field)
                    .map(count -> args.with(flag, List.of(count)))
                    .orElse(args);
        }
        if (field.node() instanceof Node.Scalar scalar && scalar.asBoolean().isPresent()) {
            return args.with(scalar.asBoolean().orElseThrow() ? flag : ServerArgs.opposite(flag), List.of());
        }
        return args.with(flag, field.nonEmptyItems().stream().map(Flags::value).toList());
    }

    private static Optional<String> count(String flag, Field field) {
        if (!(field.node() instanceof Node.Scalar scalar)) {
            field.reject("expected one number. To try several, make the flag an axis of sweep.grid");
            return Optional.empty();
        }
        String text = scalar.text().strip().replace("_", "");
        if (flag.equals(ServerArgs.MAX_MODEL_LEN) && (text.equals("auto") || text.equals("-1"))) {
            return Optional.of(text);
        }
        int max = ServerArgs.PARALLEL_SIZES.contains(flag)
                ? 256
                : flag.equals(ServerArgs.MAX_NUM_SEQS) ? Loads.MAX_CONCURRENCY : Workload.MAX_TOKENS;
        return ServerArgs.parseCount(text)
                .filter(count -> count <= max)
                .or(() -> field.integer(1, max))
                .map(String::valueOf);
    }

    private static String value(Field field) {
        Node node = requireNonNull(field.node());
        String text = node instanceof Node.Scalar scalar ? scalar.text() : JsonText.spell(node);
        if (text.indexOf('\0') >= 0) {
            field.reject("a command line cannot hold a NUL character; remove it");
        }
        return JsonText.parseObject(text).map(JsonText::write).orElse(text);
    }
}
