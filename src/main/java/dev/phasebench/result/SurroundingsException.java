package dev.phasebench.result;

/** Something outside the plan stops the run. The message names it and the fix; the same command then goes on. */
public class SurroundingsException extends RuntimeException {
    public SurroundingsException(String message) {
        super(message);
    }

    public SurroundingsException(String message, Throwable cause) {
        super(message, cause);
    }
}
