package dev.phasebench;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVRecord;

/** Reads CSV into rows of named cells. */
public final class Tables {
    private Tables() {}

    public static List<Map<String, String>> read(Path file) {
        try (var parser = CSVFormat.RFC4180.builder().setHeader().get().parse(Files.newBufferedReader(file))) {
            return parser.stream().map(CSVRecord::toMap).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** A table of the reference campaign: sweep, curve or matrix. */
    public static List<Map<String, String>> campaign(String name) {
        return read(Path.of("src/test/resources/campaign", name + ".csv"));
    }

    /** The rows that meet each {@code column=value}. */
    public static List<Map<String, String>> where(List<Map<String, String>> rows, String... conditions) {
        return rows.stream()
                .filter(row -> Stream.of(conditions)
                        .map(condition -> condition.split("=", 2))
                        .allMatch(pair -> row.get(pair[0]).equals(pair[1])))
                .toList();
    }

    /** The given cells of each row, joined by spaces. */
    public static List<String> cells(List<Map<String, String>> rows, String... columns) {
        return rows.stream()
                .map(row -> Stream.of(columns).map(row::get).collect(joining(" ")))
                .toList();
    }

    public static double number(Map<String, String> row, String column) {
        return Double.parseDouble(row.get(column));
    }
}
