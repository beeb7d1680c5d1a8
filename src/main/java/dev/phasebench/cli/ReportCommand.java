package dev.phasebench.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.phasebench.page.Html;
import dev.phasebench.page.Markdown;
import dev.phasebench.plan.PlanException;
import dev.phasebench.report.RunView;
import dev.phasebench.result.SurroundingsException;
import dev.phasebench.store.LocalDisk;
import dev.phasebench.store.RunFolder;
import dev.phasebench.store.Store;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "report", description = "Makes a report of stored results: what to deploy, and the evidence.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class ReportCommand implements Runnable {
    @Spec
    private CommandSpec spec;

    @Parameters(paramLabel = "RUN", arity = "1..*", description = "Run folders. Several are laid over each other.")
    private List<Path> folders;

    @Option(names = "--format", paramLabel = "FORMAT", description = "html (the default), or markdown for a summary.")
    private String format = "html";

    @Option(
            names = "--out",
            paramLabel = "FILE",
            description = "Default: report.html in the run, or for several in this folder. Markdown is printed.")
    private @Nullable Path out;

    @Override
    public void run() {
        if (!List.of("html", "markdown").contains(format)) {
            throw new PlanException("--format takes html or markdown");
        }
        List<RunView> runs = folders.stream()
                .map(folder -> RunView.open(folder, spec.commandLine().getErr()::println))
                .toList();
        PrintWriter results = spec.commandLine().getOut();
        boolean html = format.equals("html");
        if (!html && out == null) {
            results.print(Markdown.of(runs));
            return;
        }
        boolean ownFile = out == null && runs.size() == 1;
        Path file =
                ownFile ? folders.get(0).resolve(RunFolder.REPORT) : requireNonNullElse(out, Path.of(RunFolder.REPORT));
        // A live run keeps its own report current, and two writers would share a temporary file.
        if (!(ownFile && Boolean.TRUE.equals(runs.get(0).state().running()))) {
            write(file, html ? new Html().of(runs) : Markdown.of(runs));
        }
        results.println(file);
    }

    private static void write(Path file, String text) {
        try {
            if (Files.exists(file) && !Files.isRegularFile(file, LinkOption.NOFOLLOW_LINKS)) {
                // A rename would replace /dev/stdout, or a link.
                Files.writeString(file, text);
            } else {
                new LocalDisk().replace(file, text.getBytes(UTF_8));
            }
        } catch (IOException e) {
            throw new SurroundingsException(
                    "cannot write " + file + ": " + Store.reason(e) + ". Choose another file with --out.", e);
        }
    }
}
