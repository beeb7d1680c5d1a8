package dev.phasebench.fit;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;

/**
 * The shape of a model, from its config.json.
 *
 * @param layers only those that keep something
 * @param draftLayers those that MTP adds
 * @param maxPositions the longest context that vLLM takes; absent if the config does not say
 * @param savedBytes of each number in the files; absent if they are quantized
 * @param caveats what the config has that the estimate does not take in
 */
public record Architecture(
        List<Layer> layers,
        List<Layer> draftLayers,
        int hiddenSize,
        int activeIntermediateSize,
        int queryHeads,
        int vocabulary,
        @Nullable Integer maxPositions,
        @Nullable Integer savedBytes,
        List<String> caveats) {

    private static final int MAX_LAYERS = 4096;

    /** Those that change the size of the cache in ways that are not modelled. */
    private static final List<String> UNMODELLED_KEYS = List.of(
            "index_topk",
            "indexer_budget",
            "compress_ratios",
            "num_kv_shared_layers",
            "global_head_dim",
            "swa_num_key_value_heads");

    private static final Pattern RECURRENT_KEY =
            Pattern.compile("(?i).*(mamba|ssm_|linear_attn|conv_L|state_size|rnn|block_types).*");

    /** The config is of a kind for which there is no estimate. The message says why. */
    public static final class UnknownException extends Exception {
        public UnknownException(String why) {
            super(why);
        }
    }

    public static Architecture of(JsonNode whole) throws UnknownException {
        JsonNode text = Stream.of("text_config", "llm_config", "language_config")
                .map(whole::path)
                .filter(JsonNode::isObject)
                .findFirst()
                .orElse(whole);
        var config = new Config(text);
        if (whole.path("is_encoder_decoder").asBoolean(false)) {
            throw new UnknownException("it is an encoder-decoder model");
        }
        int count = config.need("num_hidden_layers", "n_layer", "num_layers");
        if (count > MAX_LAYERS) {
            throw new UnknownException("it has over " + MAX_LAYERS + " layers");
        }
        var layers = new ArrayList<Layer>();
        for (int index = 0; index < count; index++) {
            config.layer(config.typeOf(index)).ifPresent(layers::add);
        }
        if (layers.stream().allMatch(Layer.Recurrent.class::isInstance)) {
            throw new UnknownException("it has no attention layer");
        }
        int hidden = config.need("hidden_size", "n_embd", "d_model");
        int drafting = Math.min(
                count,
                config.find("mtp_num_hidden_layers", "num_nextn_predict_layers").orElse(1));
        return new Architecture(
                List.copyOf(layers),
                Collections.nCopies(drafting, config.attention(null)),
                hidden,
                config.find("num_experts_per_tok")
                        .flatMap(experts -> config.find("moe_intermediate_size", "intermediate_size")
                                .map(size -> experts * size))
                        .or(() -> config.find("intermediate_size"))
                        .orElse(4 * hidden),
                config.queryHeads(),
                config.find("vocab_size").orElse(0),
                config.maxPositions().orElse(null),
                whole.has("quantization_config") || text.has("quantization_config") ? null : savedBytes(text, whole),
                UNMODELLED_KEYS.stream()
                        .filter(key -> text.hasNonNull(key) && text.path(key).asInt(1) != 0)
                        .map(key -> "the config's " + key + " changes the KV cache in a way that is not modelled")
                        .toList());
    }

    private static int savedBytes(JsonNode text, JsonNode whole) {
        return Stream.of(text, whole)
                        .flatMap(level -> Stream.of(level.path("dtype"), level.path("torch_dtype")))
                        .flatMap(type -> type.stringValueOpt().stream())
                        .findFirst()
                        .orElse("float32")
                        .equals("float32")
                ? 4
                : 2;
    }

    /** Such as {@code 16 grouped-query and 48 recurrent layers}. */
    public String describe() {
        return layers.stream().collect(groupingBy(Layer::kind, TreeMap::new, counting())).entrySet().stream()
                .map(kind -> kind.getValue() + " " + kind.getKey())
                .collect(joining(" and ", "", " layers"));
    }

    private record Config(JsonNode json) {
        Optional<Integer> find(String... keys) {
            return Stream.of(keys)
                    .map(json::path)
                    .filter(JsonNode::isInt)
                    .map(JsonNode::intValue)
                    .filter(value -> value > 0)
                    .findFirst();
        }

        int need(String... keys) throws UnknownException {
            return find(keys).orElseThrow(() -> new UnknownException("its config has no " + keys[0]));
        }

        int queryHeads() throws UnknownException {
            return need("num_attention_heads", "n_head");
        }

        /** Newer configs list each layer's type. Older ones give a rule. */
        String typeOf(int index) throws UnknownException {
            for (String key : List.of("layer_types", "layers_block_type")) {
                if (json.path(key).isArray()) {
                    return json.path(key).path(index).asString("missing");
                }
            }
            String pattern = json.path("hybrid_override_pattern").asString("");
            if (index < pattern.length()) {
                return pattern.charAt(index) == 'M' ? "mamba" : pattern.charAt(index) == '*' ? "attention" : "mlp";
            }
            if (find("full_attention_interval").isPresent()) {
                return (index + 1) % need("full_attention_interval") == 0 ? "attention" : "linear_attention";
            }
            if (json.propertyNames().stream().anyMatch(RECURRENT_KEY.asMatchPredicate())) {
                throw new UnknownException("it has recurrent layers of a kind that is not modelled");
            }
            String type = json.path("model_type").asString("");
            int period = find("sliding_window_pattern")
                    .orElse(type.equals("gemma2") ? 2 : type.startsWith("gemma3") ? 6 : Integer.MAX_VALUE);
            boolean slides = find("sliding_window").isPresent()
                    && json.path("use_sliding_window").asBoolean(true);
            return slides && (index + 1) % period != 0 ? "sliding_attention" : "attention";
        }

        Optional<Layer> layer(String type) throws UnknownException {
            return switch (type) {
                case "attention", "full_attention" -> Optional.of(attention(null));
                case "sliding_attention" -> Optional.of(attention(need("sliding_window")));
                case "chunked_attention" -> Optional.of(attention(need("attention_chunk_size")));
                case "linear_attention", "mamba" ->
                    Optional.of(json.has("linear_num_value_heads") ? gatedDelta() : mamba());
                case "mlp", "moe" -> Optional.empty();
                default -> throw new UnknownException("it has layers of the type " + type);
            };
        }

        Layer attention(@Nullable Integer window) throws UnknownException {
            if (find("kv_lora_rank").isPresent()) {
                return new Layer.Latent(
                        need("kv_lora_rank") + find("qk_rope_head_dim").orElse(0));
            }
            int keySize = find("head_dim", "attention_head_dim", "kv_channels")
                    .orElse(need("hidden_size", "n_embd", "d_model") / queryHeads());
            int heads = find("num_key_value_heads", "num_kv_heads", "multi_query_group_num")
                    .orElse(json.path("multi_query").asBoolean(false) ? 1 : queryHeads());
            return new Layer.Attention(
                    queryHeads(), heads, keySize + find("v_head_dim").orElse(keySize), window);
        }

        private Layer gatedDelta() throws UnknownException {
            int values = need("linear_num_value_heads") * need("linear_value_head_dim");
            int keySize = need("linear_key_head_dim");
            return new Layer.Recurrent(
                    (long) values * keySize,
                    stateBytes(),
                    2 * need("linear_num_key_heads") * keySize + values,
                    need("linear_conv_kernel_dim"));
        }

        private Layer mamba() throws UnknownException {
            int inner = need("mamba_num_heads", "mamba_n_heads") * need("mamba_head_dim", "mamba_d_head");
            int state = need("ssm_state_size", "mamba_d_state");
            return new Layer.Recurrent(
                    (long) inner * state,
                    stateBytes(),
                    inner + 2 * need("n_groups", "mamba_n_groups") * state,
                    need("conv_kernel", "mamba_d_conv"));
        }

        private @Nullable Integer stateBytes() {
            return Stream.of("mamba_ssm_dtype", "mamba_ssm_cache_dtype")
                            .anyMatch(key -> json.path(key).asString("").equals("float32"))
                    ? 4
                    : null;
        }

        Optional<Integer> maxPositions() {
            JsonNode rope =
                    json.path("rope_scaling").isObject() ? json.path("rope_scaling") : json.path("rope_parameters");
            boolean yarn = rope.path("rope_type")
                    .asString(rope.path("type").asString(""))
                    .equals("yarn");
            return find("max_position_embeddings", "n_positions", "seq_length")
                    .map(limit -> yarn
                            ? Math.max(limit, (int) (rope.path("original_max_position_embeddings")
                                            .asInt(limit)
                                    * rope.path("factor").asDouble(1)))
                            : limit);
        }
    }
}
