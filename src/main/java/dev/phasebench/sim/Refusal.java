package dev.phasebench.sim;

/** A request that gets an error in place of an answer. */
final class Refusal extends RuntimeException {
    final int status;

    Refusal(int status, String message) {
        super(message);
        this.status = status;
    }
}
