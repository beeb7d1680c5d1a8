package dev.phasebench.hub;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.phasebench.plan.JsonText;
import dev.phasebench.plan.ModelRepo;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Picks the files that vLLM reads, by the rules of its default loader. */
final class ModelFiles {
    private static final Pattern SUPPORT =
            Pattern.compile("(?!\\.|(original|onnx|openvino|coreml|metal|runs|checkpoint-\\d+)/)"
                    + ".*\\.(json|txt|py|jinja|model(\\.v\\w+)?|tiktoken|vocab|bpe|spm|codes|ya?ml)");
    private static final Pattern TRAINING = Pattern.compile("(training_args|optimizer|scheduler|scaler)\\..*");
    private static final Pattern SHARD = Pattern.compile("(.*-)\\d{5}(-of-(\\d{5,6})\\..*)");
    private static final String CONSOLIDATED = "consolidated[^/]*\\.safetensors";
    private static final String SAFETENSORS = "[^/]*\\.safetensors";
    private static final String BIN = "[^/]*\\.bin";
    private static final String PT = "[^/]*\\.pt";

    private ModelFiles() {}

    /** Configs, the tokenizer, the chat template and the model's own code. */
    static List<String> support(Collection<String> paths) {
        return paths.stream().filter(SUPPORT.asMatchPredicate()).toList();
    }

    /** The first kind of weights that the repository has. Many hold the same weights in several. */
    static List<String> weights(Collection<String> paths, String loadFormat) {
        List<String> kinds = switch (loadFormat) {
            case ModelRepo.NO_WEIGHTS -> List.of();
            case "auto" -> List.of(CONSOLIDATED, SAFETENSORS, BIN, PT);
            case "mistral" -> List.of(CONSOLIDATED);
            case "pt" -> List.of(PT);
            case "npcache" -> List.of(BIN);
            default -> List.of("(?!consolidated)" + SAFETENSORS, SAFETENSORS, BIN, PT);
        };
        return kinds.stream()
                .map(kind -> paths.stream()
                        .filter(path ->
                                path.matches(kind) && !TRAINING.matcher(path).matches())
                        .toList())
                .filter(found -> !found.isEmpty())
                .findFirst()
                .orElse(List.of());
    }

    /** The file that would list the shards of which this is one. */
    static String indexOf(String weights) {
        return (weights.startsWith("consolidated")
                        ? "consolidated.safetensors"
                        : weights.endsWith(".safetensors") ? "model.safetensors" : "pytorch_model.bin")
                + ".index.json";
    }

    /** All the shards that a name such as model-00001-of-00004.safetensors implies. */
    static List<String> siblingsOf(String shard) {
        Matcher name = SHARD.matcher(shard);
        return name.matches()
                ? IntStream.rangeClosed(1, Integer.parseInt(name.group(3)))
                        .mapToObj(number -> name.group(1) + String.format(Locale.ROOT, "%05d", number) + name.group(2))
                        .toList()
                : List.of(shard);
    }

    static List<String> shardsIn(byte[] index) {
        return JsonText.parseObject(new String(index, UTF_8)).stream()
                .flatMap(json -> json.path("weight_map").valueStream())
                .map(shard -> shard.asString(""))
                .distinct()
                .toList();
    }
}
