package dev.phasebench.run;

/** Hears how a run goes, on the runner's thread. It must not block. */
public interface RunListener {
    RunListener NONE = new RunListener() {};

    /** Whether a point is being timed from now on. */
    default void measuring(boolean timing) {}

    /** A model is done, and the views show it. */
    default void modelFinished() {}
}
