package dev.phasebench.result;

/**
 * What went wrong, and what to do about it.
 *
 * @param evidence the line of the log, or the server's message, that shows the cause
 * @param tries how many such failures it takes to give up
 */
public record Failure(Cause cause, String evidence, String fix, int tries) {
    public Failure(Cause cause, String evidence, String fix) {
        this(cause, evidence, fix, cause.tries());
    }

    /** One line: cause, evidence and fix. */
    public String describe() {
        return cause.label() + ": " + evidence.replaceFirst("[.\\s]+$", "") + ". " + fix;
    }
}
