package dev.phasebench.fit;

import dev.phasebench.plan.ServerArgs;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The flags of {@code vllm serve} that decide the memory, with vLLM's defaults.
 *
 * @param gpus over which one copy of the weights is spread
 * @param modelBytes of each activation
 * @param kvBytes of each number in the KV cache
 * @param pinnedKvBytes a size for the cache that goes before {@code utilization}
 */
record Serving(
        int tensorParallel,
        int gpus,
        int sequences,
        int batchedTokens,
        int draftTokens,
        int blockSize,
        int modelBytes,
        double kvBytes,
        double utilization,
        @Nullable Double pinnedKvBytes,
        boolean prefixCaching,
        boolean graphs) {

    /** Newer releases on a GPU take all that is free, so this errs on the safe side for them. */
    private static final double DEFAULT_UTILIZATION = 0.92;

    private static final Pattern SIZE = Pattern.compile("(\\d{1,15}(?:\\.\\d+)?)([kKmMgG]?)");

    static Serving of(ServerArgs args, double gpuGib) throws Architecture.UnknownException {
        int tensorParallel = args.count(ServerArgs.TENSOR_PARALLEL).orElse(1);
        int modelBytes = args.value("dtype").orElse("auto").matches("float(32)?") ? 4 : 2;
        double utilization =
                args.value(ServerArgs.UTILIZATION).flatMap(Serving::size).orElse(DEFAULT_UTILIZATION);
        if (utilization > 1) {
            throw new Architecture.UnknownException("gpu-memory-utilization is a share, of at most 1");
        }
        return new Serving(
                tensorParallel,
                tensorParallel * args.count("pipeline-parallel-size").orElse(1),
                args.count(ServerArgs.MAX_NUM_SEQS).orElse(1),
                args.count(ServerArgs.MAX_BATCHED_TOKENS).orElse(gpuGib >= 160 ? 16_384 : gpuGib >= 70 ? 8192 : 2048),
                args.speculative("num_speculative_tokens")
                        .flatMap(ServerArgs::parseCount)
                        .orElse(args.speculates() ? 1 : 0),
                args.count("block-size").orElse(16),
                modelBytes,
                kvBytes(args.value("kv-cache-dtype").orElse("auto"), modelBytes),
                utilization,
                args.value("kv-cache-memory-bytes").flatMap(Serving::size).orElse(null),
                !args.has("no-enable-prefix-caching"),
                !args.has("enforce-eager"));
    }

    /** The small types carry a scale for each group of numbers. */
    private static double kvBytes(String type, int modelBytes) throws Architecture.UnknownException {
        return switch (type) {
            case "auto" -> modelBytes;
            case "float16", "bfloat16" -> 2;
            case "fp8", "fp8_e4m3", "fp8_e5m2" -> 1;
            case "int8_per_token_head", "fp8_per_token_head" -> 1.03;
            case "nvfp4" -> 0.5625;
            case "turboquant_k8v4" -> 0.75;
            default -> throw new Architecture.UnknownException("the size of kv-cache-dtype " + type + " is not known");
        };
    }

    /** As vLLM reads one: 1g is a billion, and 1G is 2 to the 30th. */
    private static Optional<Double> size(String text) {
        return Optional.of(SIZE.matcher(text)).filter(Matcher::matches).map(size -> {
            String unit = size.group(2);
            int power = unit.isEmpty() ? 0 : 1 + "kmg".indexOf(unit.toLowerCase(Locale.ROOT));
            return Double.parseDouble(size.group(1)) * Math.pow(unit.matches("[KMG]") ? 1024 : 1000, power);
        });
    }
}
