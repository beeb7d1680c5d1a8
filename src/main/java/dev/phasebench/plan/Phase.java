package dev.phasebench.plan;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The phases, in the order in which they run. */
public enum Phase {
    SMOKE,
    SWEEP,
    CURVE,
    MATRIX;

    /** The phase of that name, in any case. */
    public static Optional<Phase> named(String name) {
        return Arrays.stream(values())
                .filter(phase -> phase.name().equalsIgnoreCase(name.strip()))
                .findFirst();
    }

    /** Every name, as users write it. */
    public static List<String> names() {
        return Arrays.stream(values()).map(Phase::toString).toList();
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
