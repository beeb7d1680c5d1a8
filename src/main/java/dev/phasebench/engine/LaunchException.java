package dev.phasebench.engine;

import dev.phasebench.result.Failure;
import dev.phasebench.result.Launch;

/** A server did not come up. None of its processes is left. */
public final class LaunchException extends Exception {
    private final Launch launch;
    private final Failure failure;

    public LaunchException(Launch launch, Failure failure) {
        super(failure.describe());
        this.launch = launch;
        this.failure = failure;
    }

    public Launch launch() {
        return launch;
    }

    public Failure failure() {
        return failure;
    }
}
