package dev.phasebench.cli;

import dev.phasebench.compare.Comparison;
import dev.phasebench.compare.ComparisonText;
import dev.phasebench.compare.Side;
import dev.phasebench.result.Json;
import dev.phasebench.result.Units;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
        name = "compare",
        description = "Says what got better or worse between two runs, and what differs between them.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class CompareCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Parameters(
            index = "0",
            paramLabel = "OLD",
            description = "A run, a result file of `vllm bench serve`, or a folder of those.")
    private Path before;

    @Parameters(index = "1", paramLabel = "NEW", description = "Another.")
    private Path after;

    @Option(
            names = "--fail-on-regression",
            paramLabel = "PERCENT",
            description =
                    "Exit with 1 if a figure is worse by more than this, as in 5%%, or a point fails that did not.")
    private @Nullable String tolerance;

    @Option(names = "--json", description = "Print the result as JSON.")
    private boolean json;

    @Override
    public Integer call() {
        Optional<Double> share = Optional.ofNullable(tolerance).map(text -> Given.share("--fail-on-regression", text));
        PrintWriter err = spec.commandLine().getErr();
        Comparison comparison = Comparison.of(Side.read(before, err::println), Side.read(after, err::println));
        spec.commandLine().getOut().print(json ? Json.pretty(comparison) : ComparisonText.of(comparison));
        spec.commandLine().getOut().flush();
        if (share.isEmpty()) {
            return Exit.OK;
        }
        long regressions = comparison.regressions(share.get());
        if (regressions == 0 && !comparison.conclusive()) {
            err.println("NEW is unfinished or no figure matches, so a regression is not ruled out.");
            return Exit.INCONCLUSIVE;
        }
        err.println(Units.count(regressions, "regression") + " beyond " + Units.percent(share.get()) + ".");
        return regressions == 0 ? Exit.OK : Exit.SOME_FAILED;
    }
}
