package dev.phasebench.cli;

import java.io.PrintWriter;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Prints progress on a thread of its own, so that a stalled terminal or a full pipe never holds up a run. */
final class Console implements Consumer<String>, AutoCloseable {
    private final PrintWriter err;
    private CompletableFuture<?> printed = CompletableFuture.completedFuture(true);

    Console(PrintWriter err) {
        this.err = err;
    }

    @Override
    public synchronized void accept(String line) {
        // Not the common pool, which has a single thread on a small machine and also writes the views.
        printed = printed.thenRunAsync(() -> err.println(line), task -> new Thread(task, "console").start());
    }

    /** Waits until every line is out. */
    @Override
    public synchronized void close() {
        printed.join();
    }
}
