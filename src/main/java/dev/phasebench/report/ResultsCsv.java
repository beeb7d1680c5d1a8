package dev.phasebench.report;

import dev.phasebench.phase.Campaign;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.math.MathContext;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVPrinter;

/** The results as a table: RFC 4180, in UTF-8, with numbers that do not follow the locale. */
public final class ResultsCsv {
    private static final MathContext DIGITS = new MathContext(6);
    private static final CSVFormat FORMAT =
            CSVFormat.RFC4180.builder().setRecordSeparator('\n').get();

    private ResultsCsv() {}

    public static String of(Campaign campaign) {
        var text = new StringBuilder();
        try (var csv = new CSVPrinter(text, FORMAT)) {
            csv.printRecord(Column.ALL.stream().map(Column::name));
            for (Row row : Row.all(campaign)) {
                csv.printRecord(Column.ALL.stream()
                        .map(column ->
                                column.value().apply(row).map(ResultsCsv::cell).orElse("")));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return text.toString();
    }

    private static String cell(Object value) {
        if (value instanceof Double number) {
            return new BigDecimal(number, DIGITS).stripTrailingZeros().toPlainString();
        }
        return value instanceof String text ? SpreadsheetText.inert(text) : value.toString();
    }
}
