package dev.phasebench.plan;

import org.jspecify.annotations.Nullable;

/**
 * The copy of a plan that a run keeps. It holds placeholders for secrets and the home folder.
 *
 * @param file the plan file, from which secrets can be refilled; absent if the plan came from {@code --model}
 * @param folder where the plan's relative paths start
 * @param text the plan as JSON, with {@code --set} applied
 */
public record StoredPlan(@Nullable String file, String folder, String defaultName, String text) {
    /** The plan, read without a look at this machine. */
    public Plan plan() {
        var problems = new Problems("the stored plan");
        return PlanReader.read(JsonText.read(text, problems), defaultName, problems);
    }
}
