package dev.phasebench.report;

import static java.util.stream.Collectors.joining;

import dev.phasebench.result.Units;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Columns of text, aligned for a terminal. */
final class Table {
    private final List<List<String>> rows = new ArrayList<>();

    Table(String... headings) {
        add(headings);
    }

    void add(String... cells) {
        rows.add(Stream.of(cells).map(Units::oneLine).toList());
    }

    /** No lines at all if there are only headings. */
    List<String> lines() {
        int[] widths = IntStream.range(0, rows.get(0).size())
                .map(column -> rows.stream()
                        .mapToInt(row -> row.get(column).length())
                        .max()
                        .orElseThrow())
                .toArray();
        return rows.size() == 1
                ? List.of()
                : rows.stream()
                        .map(row -> IntStream.range(0, widths.length)
                                .mapToObj(column -> row.get(column)
                                        + " "
                                                .repeat(widths[column]
                                                        - row.get(column).length()))
                                .collect(joining("  "))
                                .stripTrailing())
                        .toList();
    }
}
