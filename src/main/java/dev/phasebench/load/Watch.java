package dev.phasebench.load;

/** Looks on while a point is measured. It is called on the load's thread, several times a second, and must be quick. */
public interface Watch {
    /** Returns whether to go on. {@code sampled} of {@code wanted} requests have ended. */
    boolean proceed(int sampled, int wanted);
}
