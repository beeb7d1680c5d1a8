package dev.phasebench.workload;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.phasebench.openai.Tokenizer;
import dev.phasebench.plan.Workload;
import dev.phasebench.result.Fingerprint;
import dev.phasebench.result.PointIds;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;

class PromptsTest {
    private static final Workload TEXT = new Workload(Workload.Prompts.TEXT, 512, 1, null);
    private static final Prompts PROMPTS = prompts(true);

    @Property(seed = "6")
    void aPromptHasExactlyItsLength(
            @ForAll @IntRange(min = 1, max = 100_000) int length, @ForAll Workload.Prompts kind, @ForAll long index) {
        assertThat(PROMPTS.make(new Workload(kind, length, 1, null), index))
                .hasSize(length)
                .doesNotContain(0);
    }

    @Test
    void textStandsInTheChatTemplateOrSaysWhyNot() {
        assertThat(text(0)).startsWith("<user>").endsWith("<assistant>");
        assertThat(PROMPTS.doubt(TEXT)).isEmpty();
        assertThat(PROMPTS.doubt(TEXT.withLengths(10, 1)).orElseThrow().detail())
                .contains("no room");
        assertThat(prompts(false).doubt(TEXT).orElseThrow().detail()).contains("has none");
    }

    @Test
    void promptsDifferThroughoutAndEvenTheSameOneNeverRepeatsItsStart() {
        assertThat(IntStream.range(0, 64)
                        .mapToObj(index -> text(index).substring(100))
                        .distinct())
                .hasSizeGreaterThan(60);
        assertThat(Stream.generate(() -> text(0).substring(0, 16)).limit(3).distinct())
                .hasSizeGreaterThan(1);
        assertThat(text(0).substring(16)).isEqualTo(text(0).substring(16));
    }

    @Test
    void theCorpusChangesOnlyWithTheMethodVersion() {
        assertThat(PointIds.METHOD_VERSION + " "
                        + new Fingerprint()
                                .add(Corpus.GENRES.stream()
                                        .flatMap(genre ->
                                                Stream.concat(genre.passages().stream(), genre.tasks().stream()))
                                        .collect(joining()))
                                .hex(12))
                .isEqualTo("1 6794e160916c");
    }

    private static String text(int index) {
        int[] ids = PROMPTS.make(TEXT, index);
        return new String(ids, 0, ids.length);
    }

    private static Prompts prompts(boolean hasTemplate) {
        try {
            return new Prompts(new Tokenizer() {
                @Override
                public int[] encode(String text, boolean specialTokens) {
                    return text.codePoints().toArray();
                }

                @Override
                public Optional<int[]> encodeChat(String message) {
                    return Optional.of(encode("<user>" + message + "<assistant>", false))
                            .filter(ids -> hasTemplate);
                }
            });
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
