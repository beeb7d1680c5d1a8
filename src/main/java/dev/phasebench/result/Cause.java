package dev.phasebench.result;

import java.util.Locale;

/** Why an attempt gave no figures. */
public enum Cause {
    OUT_OF_MEMORY(Nature.LASTING, "out of memory"),
    KV_CACHE_TOO_SMALL(Nature.LASTING, "KV cache too small"),
    UNKNOWN_ARCHITECTURE(Nature.LASTING, "unknown architecture"),
    BAD_FLAG(Nature.LASTING, "bad flag"),
    GATED_MODEL(Nature.LASTING, "gated model"),
    MODEL_NOT_FOUND(Nature.LASTING, "model not found"),
    TOO_FEW_GPUS(Nature.LASTING, "too few GPUs"),
    START_TIMEOUT(Nature.LASTING, "not ready in time"),
    CONTEXT_TOO_SHORT(Nature.LASTING, "context too short"),
    REQUESTS_FAILED(Nature.LASTING, "requests failed"),
    LIMITS_IGNORED(Nature.LASTING, "limits not obeyed"),
    LAUNCH_FAILED(Nature.UNCERTAIN, "launch failed"),
    SERVER_DIED(Nature.UNCERTAIN, "server died"),
    SERVER_HUNG(Nature.UNCERTAIN, "server hung"),
    HUB_OUTAGE(Nature.SURROUNDINGS, "Hub outage"),
    HUB_REFUSED(Nature.SURROUNDINGS, "the Hub refused"),
    PORT_TAKEN(Nature.SURROUNDINGS, "port taken"),
    GPU_OCCUPIED(Nature.SURROUNDINGS, "GPU occupied"),
    DISK_FULL(Nature.SURROUNDINGS, "disk full"),
    NO_CONTAINER(Nature.SURROUNDINGS, "the container did not start"),
    NO_DEVICE(Nature.SURROUNDINGS, "no usable GPU"),
    JOB_FAILED(Nature.SURROUNDINGS, "no job got to run");

    private enum Nature {
        /** The same attempt would fail in the same way. */
        LASTING,
        /** May be the point's doing, or chance. Twice is not chance. */
        UNCERTAIN,
        /** Says nothing about the point. */
        SURROUNDINGS
    }

    private final Nature nature;
    private final String label;

    Cause(Nature nature, String label) {
        this.nature = nature;
        this.label = label;
    }

    /** How many such failures in a row it takes to give up. */
    public int tries() {
        return switch (nature) {
            case LASTING -> 1;
            case UNCERTAIN -> 2;
            // Waiting neither frees a disk nor installs a driver.
            case SURROUNDINGS -> this == DISK_FULL || this == NO_DEVICE ? 1 : 3;
        };
    }

    /** Such a cause never fails a point: it only puts the point off until the next invocation. */
    public boolean liesInSurroundings() {
        return nature == Nature.SURROUNDINGS;
    }

    /** Whether the cure lies outside the set-up, so that the next invocation tries again unasked. */
    public boolean mayHavePassed() {
        return liesInSurroundings() || this == GATED_MODEL || this == MODEL_NOT_FOUND || this == TOO_FEW_GPUS;
    }

    /** Whether the same launch may well work on other GPUs. */
    public boolean liesInTheGpu() {
        return this == GPU_OCCUPIED || this == NO_DEVICE;
    }

    /** Whether it may be the point's doing, or chance, or the hardware's. */
    public boolean isUncertain() {
        return nature == Nature.UNCERTAIN;
    }

    public boolean isLackOfMemory() {
        return this == OUT_OF_MEMORY || this == KV_CACHE_TOO_SMALL;
    }

    /** A few words for people. */
    public String label() {
        return label;
    }

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT);
    }
}
