package dev.phasebench.load;

/** Why a load ended. */
public enum Ending {
    COMPLETE,
    TOO_MANY_FAILURES,
    STALLED,
    /** Its {@link Watch} gave it up. */
    ABANDONED
}
