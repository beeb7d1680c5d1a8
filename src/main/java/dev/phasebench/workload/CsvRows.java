package dev.phasebench.workload;

import static java.util.Objects.requireNonNullElse;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.StringReader;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.commons.csv.CSVFormat;
import org.apache.commons.csv.CSVParser;
import org.apache.commons.csv.CSVRecord;

/** Reads prompts from a table, as spreadsheets of any locale save it. */
final class CsvRows {
    private static final Pattern DECLARED_SEPARATOR = Pattern.compile("(?i)\"?sep=(.)\"?");

    private CsvRows() {}

    static void read(RowReader in, PromptFile.Visitor visitor) throws IOException {
        var lines = new BufferedReader(in);
        String heading = "";
        String separator = null;
        long headingLine = 0;
        while (heading != null && heading.isBlank()) {
            in.startRow(++headingLine);
            heading = lines.readLine();
            Matcher declared = DECLARED_SEPARATOR.matcher(requireNonNullElse(heading, ""));
            if (declared.matches()) {
                separator = declared.group(1);
                heading = "";
            }
        }
        if (heading == null) {
            return;
        }
        CSVFormat format = CSVFormat.RFC4180
                .builder()
                .setDelimiter(separator != null ? separator : separator(heading))
                .get();
        List<String> columns = format.parse(new StringReader(heading)).getRecords().get(0).stream()
                .map(name -> name.strip().toLowerCase(Locale.ROOT))
                .toList();
        int prompt = FileRow.PROMPT_KEYS.stream()
                .mapToInt(columns::indexOf)
                .filter(column -> column >= 0)
                .findFirst()
                .orElseThrow(() -> new FileRow.MalformedException(
                        "no column is called prompt. Start the file with a row of headings"));
        readBody(in, format.parse(lines), headingLine, columns, prompt, visitor);
    }

    private static void readBody(
            RowReader in,
            CSVParser parser,
            long headingLine,
            List<String> columns,
            int prompt,
            PromptFile.Visitor visitor)
            throws IOException {
        int length = columns.indexOf(FileRow.OUTPUT_KEY);
        int number = 0;
        in.startRow(headingLine + 1);
        for (CSVRecord cells : parser) {
            if (cells.stream().skip(columns.size()).anyMatch(cell -> !cell.isBlank())) {
                throw new FileRow.MalformedException(
                        "the row has more cells than the headings. Put its text in double quotes");
            }
            if (cells.stream().anyMatch(cell -> !cell.isBlank()) && visitor.wants(number++)) {
                String text = cell(cells, prompt)
                        .replace("\r\n", "\n")
                        .replace('\r', '\n')
                        .strip();
                visitor.visit(
                        number - 1,
                        in.line(),
                        Optional.of(FileRow.ofText(in.line(), text, FileRow.length(cell(cells, length)))));
            }
            in.startRow(headingLine + parser.getCurrentLineNumber() + 1);
        }
    }

    private static String cell(CSVRecord cells, int column) {
        return column >= 0 && column < cells.size() ? cells.get(column) : "";
    }

    private static String separator(String heading) {
        String unquoted = heading.replaceAll("\"[^\"]*\"", "");
        // With a single heading, a comma is text.
        return Stream.of("\t", ";", ",").filter(unquoted::contains).findFirst().orElse("\u001F");
    }
}
