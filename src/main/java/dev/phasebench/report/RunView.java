package dev.phasebench.report;

import dev.phasebench.phase.Campaign;
import dev.phasebench.phase.Scope;
import dev.phasebench.plan.StoredPlan;
import dev.phasebench.store.RunFolder;
import dev.phasebench.store.RunLock;
import java.nio.file.Path;
import java.util.function.Consumer;

/** A run as an onlooker sees it: from what it has stored, and nothing else. */
public record RunView(RunFolder folder, Campaign campaign, RunState state) {
    /** Safe while the run goes on, but not in the process that holds it. {@code warn} hears of damaged files. */
    public static RunView open(Path path, Consumer<String> warn) {
        var folder = new RunFolder(path);
        StoredPlan stored = folder.plan();
        RunFolder.Contents contents = folder.read();
        contents.damaged()
                .forEach(file -> warn.accept("warning: " + file + " is damaged, so its point counts as left"));
        Campaign campaign = Campaign.of(stored.plan(), contents.results(), Scope.VIEW);
        return new RunView(
                folder,
                campaign,
                RunState.of(
                        campaign,
                        stored.folder(),
                        folder.identity().orElse(null),
                        folder.spending(),
                        RunLock.holder(folder).isPresent()));
    }
}
