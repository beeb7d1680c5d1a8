package dev.phasebench.fit;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;

import java.util.List;
import java.util.Map;

/**
 * How vLLM lays a model's layers out in its cache.
 *
 * <p>Layers of one kind are cut into groups that all have the same number of layers, padded if need be. A block is a
 * page in each layer of one group, and all pages are equally large: a recurrent layer's state takes one, so its size
 * sets how many tokens an attention page holds.
 */
final class KvCache {
    /** Kinds whose counts are closer than this are padded to the larger, rather than cut to the smaller. */
    private static final double PADDING_FACTOR = 1.5;

    private final Serving serving;
    private final Map<Layer, Long> layersByKind;
    private final long groupSize;
    private final double pageBytes;

    KvCache(List<Layer> layers, Serving serving) {
        this.serving = serving;
        layersByKind = layers.stream().collect(groupingBy(layer -> layer, counting()));
        var counts = layersByKind.values().stream().mapToLong(Long::longValue).summaryStatistics();
        groupSize = counts.getMax() < PADDING_FACTOR * counts.getMin() ? counts.getMax() : counts.getMin();
        double attentionPage = serving.blockSize()
                * layers.stream().mapToDouble(this::bytesPerToken).max().orElseThrow();
        double state = layers.stream()
                .mapToDouble(layer -> layer instanceof Layer.Recurrent recurrent ? recurrent.bytes(serving) : 0)
                .max()
                .orElseThrow();
        pageBytes = attentionPage * Math.max(1, Math.ceil(state / attentionPage));
    }

    /** How many requests of that length fit in so many bytes on each GPU. vLLM reports this times the length. */
    double requests(double bytes, int length) {
        return Math.floor(Math.max(0, bytes) / blockBytes()) / blocks(length);
    }

    double bytesFor(int length) {
        return blocks(length) * blockBytes();
    }

    /** The longest request that fits, up to {@code limit}; 0 if none does. */
    int longest(double bytes, int limit) {
        int low = 0;
        for (int high = limit; low < high; ) {
            int middle = (int) ((low + 1L + high) / 2);
            if (requests(bytes, middle) >= 1) {
                low = middle;
            } else {
                high = middle - 1;
            }
        }
        return low;
    }

    /** Each stage of a pipeline has its share of the layers. */
    private double blockBytes() {
        return pageBytes * groupSize * serving.tensorParallel() / serving.gpus();
    }

    private double blocks(int length) {
        return layersByKind.entrySet().stream()
                .mapToDouble(kind -> Math.ceil((double) kind.getValue() / groupSize) * pages(kind.getKey(), length))
                .sum();
    }

    private double pages(Layer layer, int length) {
        if (layer instanceof Layer.Recurrent) {
            // Its state, one for each drafted token, and one that the prefix cache keeps.
            return 1 + serving.draftTokens() + (serving.prefixCaching() ? 1 : 0);
        }
        double pageTokens = Math.floor(pageBytes / bytesPerToken(layer) + 1e-6);
        if (layer instanceof Layer.Attention attention && attention.window() != null) {
            // The window behind the chunk of the prompt that is being read, which may start within a page.
            return Math.ceil(Math.min(length, attention.window() - 1.0 + serving.batchedTokens()) / pageTokens) + 1;
        }
        return Math.ceil(length / pageTokens);
    }

    private double bytesPerToken(Layer layer) {
        return layer instanceof Layer.Attention attention
                ? attention.bytesPerToken(serving)
                : layer instanceof Layer.Latent latent ? latent.bytesPerToken(serving) : 0;
    }
}
