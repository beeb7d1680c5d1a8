package dev.phasebench.run;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;

import dev.phasebench.phase.Campaign;
import dev.phasebench.phase.Cell;
import dev.phasebench.plan.EngineSource;
import dev.phasebench.plan.Setup;
import dev.phasebench.result.EngineFacts;
import dev.phasebench.result.Facts;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.SurroundingsException;
import dev.phasebench.result.Units;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Keeps figures of different engines or GPUs from being compared as if they were alike. */
final class FactCheck {
    private final Ledger ledger;
    private final Narrator narrator;
    private final boolean remeasure;
    private final Set<EngineSource> confirmed = new HashSet<>();

    FactCheck(Ledger ledger, Narrator narrator, boolean remeasure) {
        this.ledger = ledger;
        this.narrator = narrator;
        this.remeasure = remeasure;
    }

    /** Throws unless the run may go on with these GPUs. */
    void checkGpus(List<String> gpus) {
        Facts stored = ledger.facts();
        check(
                new Facts(stored.engines(), gpus, stored.contents()),
                "the GPU was " + describe(stored.gpus()) + " and is now " + describe(gpus),
                remeasure);
    }

    /** Takes note of what a server says of itself, or throws if the run may not go on with it. */
    void confirm(Setup setup, EngineFacts engine) {
        Optional<EngineFacts> stored = ledger.facts().engine(setup);
        // The wish to measure again was about the engine as it was at the start, not one that changes under the run.
        boolean first = confirmed.add(setup.engine());
        if (!stored.equals(Optional.of(engine))) {
            Facts facts = ledger.facts().withEngine(setup.engine(), engine);
            stored.ifPresent(
                    old -> check(facts, "the engine was " + old + " and is now " + engine, remeasure && first));
            ledger.adopt(facts);
        }
    }

    /** A measured cell whose engine must be launched to learn whether there is anything to measure again. */
    Optional<Cell> unconfirmed() {
        Campaign campaign = ledger.campaign();
        return campaign.cells()
                .filter(cell -> remeasure
                        && cell.is(Outcome.State.OK)
                        && campaign.scope().includes(cell.phase(), cell.target()))
                .filter(cell -> !confirmed.contains(cell.setup().engine()))
                .findFirst();
    }

    private void check(Facts facts, String difference, boolean allowed) {
        List<Cell> outdated = ledger.view().outdatedBy(facts);
        if (outdated.isEmpty()) {
            return;
        }
        String points = Units.count(outdated.size(), "stored point") + " ("
                + outdated.stream()
                        .collect(groupingBy(cell -> cell.target().label(), LinkedHashMap::new, counting()))
                        .entrySet()
                        .stream()
                        .map(count -> count.getValue() + " of " + count.getKey())
                        .collect(joining(", "))
                + ")";
        if (!allowed) {
            throw new SurroundingsException(difference + ", so " + points
                    + " cannot be compared with new ones. Go back to what it was, add --remeasure to"
                    + " measure them again, or start another run with --out.");
        }
        narrator.say(difference + ": measuring " + points + " again. The old rows stay, with in_plan false");
    }

    private static String describe(List<String> gpus) {
        return gpus.isEmpty() ? "unknown" : gpus.stream().distinct().collect(joining(" + "));
    }
}
