package dev.phasebench;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Set;

/** The golden files, which record what was released. The README in their folder says what each one holds. */
public final class Released {
    public static final Path FOLDER = Path.of("src/test/resources/released");
    public static final Path FULL_RUN = Path.of("src/test/resources/runs/format-1-full");

    private Released() {}

    public static List<String> lines(String file) {
        try {
            return Files.readAllLines(FOLDER.resolve(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Every line of the golden file must still be true. Further lines are additions, which are allowed. */
    public static void assertKept(String file, Collection<String> today) {
        assertNoneLost(file, lines(file), today);
    }

    public static void assertNoneLost(String source, Collection<String> released, Collection<String> today) {
        Set<String> kept = Set.copyOf(today);
        assertThat(released).as(source).isNotEmpty();
        assertThat(released.stream().filter(line -> !kept.contains(line)))
                .as("what was released in %s, and is now gone or changed", source)
                .isEmpty();
    }
}
