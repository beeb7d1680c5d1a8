package dev.phasebench.fit;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.plan.ServerArgs;
import dev.phasebench.plan.Workload;
import dev.phasebench.result.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out a {@link Fit}. docs/fit.md has the formulas, and what they have been checked against. */
public final class Estimator {
    private static final double GIB = 1 << 30;
    private static final double RUNTIME_GIB = 0.6;
    private static final double GRAPHS_GIB = 0.4;
    private static final double COMMUNICATION_GIB = 0.3;

    /** About how far the overhead may be off. */
    private static final double MARGIN_GIB = 1;

    /** A model and the size of its files. */
    public record Weighed(Architecture shape, long bytes) {}

    private final Weighed model;
    private final @Nullable Weighed drafter;
    private final ServerArgs args;
    private final double gpuGib;
    private final Serving serving;
    private final KvCache cache;

    /** {@code drafter} is a separate draft model, if the flags name one. */
    public Estimator(Weighed model, @Nullable Weighed drafter, ServerArgs args, double gpuGib)
            throws Architecture.UnknownException {
        this.model = model;
        this.drafter = drafter;
        this.args = args;
        this.gpuGib = gpuGib;
        serving = Serving.of(args, gpuGib);
        List<Layer> drafting = drafter != null
                ? drafter.shape.layers()
                : args.speculative("method").orElse("").endsWith("mtp") ? model.shape.draftLayers() : List.of();
        cache = new KvCache(
                Stream.concat(model.shape.layers().stream(), drafting.stream()).toList(), serving);
    }

    /** {@code usualTokens} is how long the sequences really get; absent for the whole context. */
    public Fit estimate(@Nullable Integer usualTokens) {
        double weights = (loadedBytes(model) + (drafter == null ? 0 : loadedBytes(drafter))) / serving.gpus() / GIB;
        double overhead = overheadGib();
        double budget = gpuGib * (serving.pinnedKvBytes() == null ? serving.utilization() : 1);
        double free = budget - weights - overhead;
        double kvBytes = Math.max(0, requireNonNullElse(serving.pinnedKvBytes(), free * GIB));
        int limit = requireNonNullElse(model.shape.maxPositions(), Workload.MAX_TOKENS);
        int largest = cache.longest(Math.min(kvBytes, free * GIB), limit);
        int context = args.count(ServerArgs.MAX_MODEL_LEN)
                .orElse(
                        args.has(ServerArgs.MAX_MODEL_LEN) || model.shape.maxPositions() == null
                                ? Math.max(1, largest)
                                : limit);
        Judgement judgement =
                judge(free, kvBytes, context, Math.min(context, requireNonNullElse(usualTokens, context)));
        var caveats = new ArrayList<>(model.shape.caveats());
        Stream.of("cpu-offload-gb", "enable-lora", "enable-expert-parallel", "decode-context-parallel-size")
                .filter(args::has)
                .forEach(flag -> caveats.add(flag + " changes the memory in a way that is not modelled"));
        return new Fit(
                judgement.verdict,
                judgement.reason,
                model.shape.describe(),
                serving.gpus(),
                gpuGib,
                budget,
                weights,
                overhead,
                kvBytes / GIB,
                tokensIn(kvBytes / GIB, context),
                context,
                largest,
                caveats);
    }

    /** What vLLM would report for a cache of that size on each GPU. */
    public long tokensIn(double kvCacheGib, int context) {
        return (long) (cache.requests(kvCacheGib * GIB, context) * context + 1e-6);
    }

    private record Judgement(Fit.Verdict verdict, String reason) {}

    private Judgement judge(double freeGib, double kvBytes, int context, int usual) {
        if (model.shape.queryHeads() % serving.tensorParallel() != 0) {
            return new Judgement(
                    Fit.Verdict.DOES_NOT_FIT,
                    "its " + model.shape.queryHeads() + " heads cannot be shared among " + serving.tensorParallel()
                            + " GPUs");
        }
        if (context > requireNonNullElse(model.shape.maxPositions(), context)) {
            return new Judgement(
                    Fit.Verdict.DOES_NOT_FIT,
                    "vLLM refuses a context over the model's own " + model.shape.maxPositions()
                            + ", unless its RoPE is scaled");
        }
        double neededGib = cache.bytesFor(context) / GIB;
        double spareGib = freeGib - (serving.pinnedKvBytes() == null ? neededGib : kvBytes / GIB);
        if (freeGib <= 0 || (spareGib < 0 && serving.pinnedKvBytes() != null)) {
            return new Judgement(
                    Fit.Verdict.DOES_NOT_FIT,
                    "each GPU lacks " + Units.number(-spareGib) + " GiB for the weights, the overhead and the cache");
        }
        if (cache.requests(kvBytes, context) < 1) {
            return new Judgement(
                    Fit.Verdict.DOES_NOT_FIT,
                    "a request of " + context + " tokens needs " + Units.number(neededGib)
                            + " GiB of KV cache, and there is " + Units.number(kvBytes / GIB));
        }
        if (spareGib < MARGIN_GIB) {
            return new Judgement(
                    Fit.Verdict.TIGHT,
                    "only " + Units.number(spareGib) + " GiB is to spare, which is within the estimate's error");
        }
        long atOnce = (long) cache.requests(kvBytes, usual);
        String room = "there is room for " + Units.count(atOnce, "sequence") + " of " + usual + " tokens";
        return atOnce < serving.sequences()
                ? new Judgement(
                        Fit.Verdict.TIGHT,
                        room + ", not " + serving.sequences() + ", so requests would wait or be preempted")
                : new Judgement(Fit.Verdict.FITS, room);
    }

    /** Unless they are quantized already, weights take the type that they are served in. */
    private double loadedBytes(Weighed weighed) {
        Integer saved = weighed.shape.savedBytes();
        int served = args.value("quantization").orElse("").startsWith("fp8") ? 1 : serving.modelBytes();
        return saved == null ? (double) weighed.bytes : (double) weighed.bytes * served / saved;
    }

    private double overheadGib() {
        double perToken =
                6.0 * model.shape.hiddenSize() + 3.0 * model.shape.activeIntermediateSize() / serving.tensorParallel();
        double logits =
                2.0 * Float.BYTES * model.shape.vocabulary() * serving.sequences() * (1 + serving.draftTokens());
        return RUNTIME_GIB
                + (serving.graphs() ? GRAPHS_GIB : 0)
                + (serving.gpus() > 1 ? COMMUNICATION_GIB : 0)
                + (perToken * serving.batchedTokens() * serving.modelBytes() + logits) / GIB;
    }
}
