package dev.phasebench.cli;

import dev.phasebench.phase.Campaign;
import dev.phasebench.phase.Scope;
import dev.phasebench.plan.StoredPlan;
import dev.phasebench.report.RunState;
import dev.phasebench.report.RunText;
import dev.phasebench.result.Json;
import dev.phasebench.store.RunFolder;
import dev.phasebench.store.RunLock;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(name = "status", description = "Shows what a run has done, what failed and why, and what is left.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class StatusCommand implements Runnable {
    @Spec
    private CommandSpec spec;

    @Parameters(paramLabel = "RUN", description = "A run folder.")
    private Path run;

    @Option(names = "--json", description = "Print the result as JSON.")
    private boolean json;

    @Override
    public void run() {
        var folder = new RunFolder(run);
        StoredPlan stored = folder.plan();
        RunFolder.Contents contents = folder.read();
        contents.damaged()
                .forEach(file -> spec.commandLine()
                        .getErr()
                        .println("warning: " + file + " is damaged, so its point counts as left"));
        Campaign campaign = Campaign.of(stored.plan(), contents.results(), Scope.VIEW);
        RunState state = RunState.of(
                campaign,
                stored.folder(),
                folder.identity().orElse(null),
                folder.spending(),
                RunLock.holder(folder).isPresent());
        spec.commandLine().getOut().print(json ? Json.pretty(state) : new RunText(campaign, state, run).status());
    }
}
