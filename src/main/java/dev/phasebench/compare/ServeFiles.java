package dev.phasebench.compare;

import dev.phasebench.plan.Encodings;
import dev.phasebench.plan.PlanException;
import dev.phasebench.result.Json;
import dev.phasebench.stats.Estimate;
import dev.phasebench.store.Store;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Reads what {@code vllm bench serve --save-result} writes: one result, or with {@code --append-result} several. */
final class ServeFiles {
    static final String WHOLE_RUN =
            "The figures of %s are of a whole run, ramp-up and drain included. They are not steady-state ones.";

    /** With {@code --save-detailed} a file holds every token's time, which is passed over. */
    private static final long MAX_BYTES = 1L << 30;

    private static final int SNIFFED_BYTES = 4096;

    private ServeFiles() {}

    static Side read(Path path) {
        try (Stream<Path> files = Files.isDirectory(path)
                ? Files.list(path)
                        .filter(file -> file.toString().endsWith(".json"))
                        .sorted()
                : Stream.of(path)) {
            var entries = new ArrayList<Entry>();
            for (Path file : files.toList()) {
                results(file).stream()
                        .filter(result -> result.path(Side.THROUGHPUT).isNumber()
                                && result.path("completed").isInt())
                        .map(ServeFiles::entry)
                        .forEach(entries::add);
            }
            if (entries.isEmpty()) {
                throw new PlanException(path
                        + " holds neither a run nor a result of `vllm bench serve --save-result`. Check the path.");
            }
            return new Side(merged(entries), List.of(WHOLE_RUN.formatted("`vllm bench serve`")), false);
        } catch (IOException e) {
            throw new PlanException(
                    "cannot read " + path + ": " + Store.reason(e) + ". Give a run folder, or a result file.");
        }
    }

    /** Results of one load are its repeats, which give it an interval. */
    private static List<Entry> merged(List<Entry> entries) {
        var repeats = new LinkedHashMap<Entry, List<Entry>>();
        for (Entry entry : entries) {
            Entry first = repeats.keySet().stream()
                    .filter(other -> other.target().equals(entry.target()) && other.isLike(entry))
                    .findFirst()
                    .orElse(entry);
            repeats.computeIfAbsent(first, unused -> new ArrayList<>()).add(entry);
        }
        return repeats.values().stream().map(Entry::meanOf).toList();
    }

    private static List<JsonNode> results(Path file) throws IOException {
        if (Files.size(file) > MAX_BYTES) {
            throw new PlanException(file + " is over 1 GiB, the limit for a result. Save it without --save-detailed.");
        }
        try (var in = new BufferedInputStream(Files.newInputStream(file))) {
            in.mark(SNIFFED_BYTES);
            Charset charset = Encodings.detect(in.readNBytes(SNIFFED_BYTES));
            in.reset();
            var text = new BufferedReader(new InputStreamReader(in, charset));
            text.mark(1);
            if (text.read() != '\uFEFF') {
                text.reset();
            }
            // Python writes NaN and Infinity.
            return scalars(JsonFactory.builder()
                    .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
                    .build()
                    .createParser(ObjectReadContext.empty(), text));
        } catch (JacksonException e) {
            throw new PlanException(
                    file + " is not whole, valid JSON. Give a run folder, or a file from --save-result.");
        }
    }

    /** Each object at the top, or in a list there, without its lists and objects. */
    private static List<JsonNode> scalars(JsonParser json) {
        var results = new ArrayList<JsonNode>();
        while (json.nextToken() != null) {
            if (json.isExpectedStartObjectToken()) {
                ObjectNode result = Json.MAPPER.createObjectNode();
                for (String key = json.nextName(); key != null; key = json.nextName()) {
                    switch (json.nextToken()) {
                        case VALUE_STRING -> result.put(key, json.getString());
                        case VALUE_NUMBER_INT -> result.put(key, (int) json.getDoubleValue());
                        case VALUE_NUMBER_FLOAT ->
                            result.put(key, json.isNaN() ? null : Double.valueOf(json.getDoubleValue()));
                        default -> json.skipChildren();
                    }
                }
                results.add(result);
            }
        }
        return results;
    }

    private static Entry entry(JsonNode result) {
        Function<String, Optional<Double>> number = key -> Optional.of(result.path(key))
                .filter(JsonNode::isNumber)
                .map(JsonNode::doubleValue)
                .filter(value -> value > 0);
        int completed = result.path("completed").intValue();
        int failed = result.path("failed").asInt(0);
        Function<String, Optional<Double>> mean =
                key -> number.apply(key).filter(total -> completed > 0).map(total -> total / completed);
        var figures = new LinkedHashMap<String, Estimate>();
        Stream.concat(Stream.of(Side.THROUGHPUT), Side.LATENCIES.stream())
                .forEach(key -> number.apply(key).ifPresent(value -> figures.put(key, Estimate.of(value))));
        String model = result.path("model_id").asString("unknown");
        return new Entry(
                model,
                model,
                null,
                Set.of(),
                new Asked(
                        Asked.STEADY,
                        number.apply("max_concurrency").map(Double::intValue).orElse(null),
                        number.apply("request_rate").orElse(null),
                        mean.apply("total_input_tokens").orElse(null),
                        mean.apply("total_output_tokens").orElse(null),
                        false),
                completed == 0 || 100L * failed > completed + failed
                        ? failed + " of " + (completed + failed) + " requests failed"
                        : null,
                figures,
                Map.of("model", model, "backend", result.path("backend").asString("unknown")));
    }
}
