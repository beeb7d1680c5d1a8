package dev.phasebench.workload;

import dev.phasebench.openai.Tokenizer;
import dev.phasebench.plan.Workload;
import dev.phasebench.result.Warning;
import java.io.IOException;
import java.nio.IntBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Builds prompts from a corpus that is tokenized once, so that making one is only copying. Immutable.
 *
 * <p>A text prompt is the chat template around a random serial number, shuffled passages cut to fit, and a task.
 */
public final class Prompts {
    /** A prompt must have this much room for text, or it goes without the template. */
    private static final int MIN_TEXT_TOKENS = 8;

    private static final int SERIAL_DIGITS = 6;

    private record Genre(List<int[]> passages, List<int[]> tasks) {}

    private final List<Genre> genres;
    private final int[] digits;
    private final int[] paragraphBreak;
    private final @Nullable Template chat;
    private final Template plain;
    private final int lowestId;
    private final int highestId;

    /** Asks the tokenizer for all that will be needed. */
    public Prompts(Tokenizer tokenizer) throws IOException {
        var encoded = new ArrayList<Genre>();
        for (Corpus corpus : Corpus.GENRES) {
            encoded.add(new Genre(encode(tokenizer, corpus.passages(), "\n\n"), encode(tokenizer, corpus.tasks(), "")));
        }
        genres = List.copyOf(encoded);
        digits = encode(
                        tokenizer,
                        IntStream.range(0, 10).mapToObj(Integer::toString).toList(),
                        "")
                .stream()
                .mapToInt(ids -> ids[ids.length - 1])
                .toArray();
        // Some tokenizers drop white space that stands alone.
        paragraphBreak = tokenizer.encode(".\n\n", false);
        chat = Template.chat(tokenizer).orElse(null);
        plain = Template.plain(tokenizer);
        // Special tokens lie at the ends of a vocabulary, so the range of ordinary text leaves them out.
        var ids = genres.stream()
                .flatMap(genre -> genre.passages.stream())
                .flatMapToInt(Arrays::stream)
                .summaryStatistics();
        lowestId = ids.getMin();
        highestId = ids.getMax();
    }

    private static List<int[]> encode(Tokenizer tokenizer, List<String> texts, String ending) throws IOException {
        var encoded = new ArrayList<int[]>();
        for (String text : texts) {
            encoded.add(tokenizer.encode(text + ending, false));
        }
        return encoded;
    }

    /**
     * The workload's prompt number {@code index}, of exactly its input length.
     *
     * <p>Every set-up gets the same texts in the same order, so that none is luckier than another. The serial number
     * is new each time, so that no two prompts share a prefix even on a server that ignores cache salts.
     */
    public int[] make(Workload workload, long index) {
        int length = workload.inputTokens();
        if (workload.prompts() == Workload.Prompts.RANDOM) {
            return ThreadLocalRandom.current()
                    .ints(length, lowestId, highestId + 1)
                    .toArray();
        }
        Template template = chat != null && fits(chat, length) ? chat : fits(plain, length) ? plain : Template.NONE;
        return IntBuffer.allocate(length)
                .put(template.before())
                .put(text(length - template.length(), index))
                .put(template.after())
                .array();
    }

    /** Why the workload's prompts are less realistic than they should be, if they are. */
    public Optional<Warning> doubt(Workload workload) {
        if (workload.prompts() == Workload.Prompts.RANDOM || (chat != null && fits(chat, workload.inputTokens()))) {
            return Optional.empty();
        }
        return Optional.of(new Warning(
                Warning.Kind.NO_CHAT_TEMPLATE,
                chat == null
                        ? "the model has none, so prompts are plain text"
                        : "the template's " + chat.length() + " tokens leave no room, so prompts are plain text"));
    }

    private static boolean fits(Template template, int length) {
        return length >= template.length() + MIN_TEXT_TOKENS;
    }

    private int[] text(int length, long index) {
        // Consecutive seeds would start java.util.Random at nearly the same value.
        var random = new Random(new SplittableRandom(index).nextLong());
        Genre genre = genres.get(random.nextInt(genres.size()));
        int[] task = genre.tasks.get(random.nextInt(genre.tasks.size()));
        int ending = paragraphBreak.length + task.length;
        boolean hasTask = length >= ending + MIN_TEXT_TOKENS;

        IntBuffer text = IntBuffer.allocate(length).limit(hasTask ? length - ending : length);
        putWhatFits(
                text,
                ThreadLocalRandom.current()
                        .ints(SERIAL_DIGITS, 0, digits.length)
                        .map(digit -> digits[digit])
                        .toArray());
        putWhatFits(text, paragraphBreak);
        var passages = new ArrayList<>(genre.passages);
        while (text.hasRemaining()) {
            Collections.shuffle(passages, random);
            passages.forEach(passage -> putWhatFits(text, passage));
        }
        return hasTask ? text.limit(length).put(paragraphBreak).put(task).array() : text.array();
    }

    private static void putWhatFits(IntBuffer text, int[] ids) {
        text.put(ids, 0, Math.min(ids.length, text.remaining()));
    }
}
