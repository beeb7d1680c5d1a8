package dev.phasebench.sim;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import tools.jackson.databind.JsonNode;

/** A stand-in tokenizer, which cuts text into about as many pieces as a real one would. */
final class Vocabulary {
    private static final Pattern PIECE = Pattern.compile("(?s) ?\\p{L}{1,7}|\\s+|.");
    private static final int SIZE = 32_000;
    private static final int SPECIAL_TOKENS = 8;
    private static final int TURN_START = 1;
    private static final int TURN_END = 2;
    private static final List<String> WORDS = List.of(" This", " reply", " is", " simulated", ".");

    private Vocabulary() {}

    /** The ids of a request's {@code messages} in a chat template, or else of its {@code prompt}. */
    static int[] promptOf(JsonNode request) {
        JsonNode prompt = request.path("prompt");
        if (request.path("messages").isArray()) {
            IntStream turns = request.path("messages")
                    .valueStream()
                    .flatMapToInt(message -> IntStream.concat(
                            turn(message.path("role").asString("") + "\n" + text(message.path("content"))),
                            IntStream.of(TURN_END)));
            return IntStream.concat(turns, turn("assistant\n")).toArray();
        }
        if (prompt.isArray() && prompt.valueStream().allMatch(JsonNode::isInt)) {
            return prompt.valueStream().mapToInt(JsonNode::intValue).toArray();
        }
        return encode(prompt.stringValueOpt()
                        .orElseThrow(() -> new Refusal(400, "give messages, or one prompt as text or token ids")))
                .toArray();
    }

    /** The text of a reply's tokens, from the first position up to the second. */
    static String reply(int from, int to) {
        return IntStream.range(from, to)
                .mapToObj(position -> WORDS.get(position % WORDS.size()))
                .collect(joining());
    }

    private static String text(JsonNode content) {
        return content.isArray()
                ? content.valueStream()
                        .map(part -> part.path("text").asString(""))
                        .collect(joining())
                : content.asString("");
    }

    private static IntStream turn(String text) {
        return IntStream.concat(IntStream.of(TURN_START), encode(text));
    }

    private static IntStream encode(String text) {
        return PIECE.matcher(text)
                .results()
                .mapToInt(piece -> SPECIAL_TOKENS + Math.floorMod(piece.group().hashCode(), SIZE - SPECIAL_TOKENS));
    }
}
