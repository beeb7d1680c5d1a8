package dev.phasebench.plan;

/** The plan or the options are wrong. The message is for the user, and nothing has been started. */
public final class PlanException extends RuntimeException {
    public PlanException(String message) {
        super(message);
    }
}
