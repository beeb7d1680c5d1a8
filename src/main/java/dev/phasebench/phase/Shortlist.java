package dev.phasebench.phase;

import dev.phasebench.plan.Setup;
import java.util.List;

/**
 * The set-ups that a later phase runs on.
 *
 * @param undecided one stand-in for each set-up that is yet to be chosen; it has the capacity that the chosen one will
 */
record Shortlist(List<Setup> setups, List<Setup> undecided) {
    static Shortlist of(List<Setup> setups) {
        return new Shortlist(setups, List.of());
    }
}
