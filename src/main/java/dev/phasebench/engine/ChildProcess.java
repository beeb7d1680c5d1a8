package dev.phasebench.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.Reader;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A program that runs under its keeper. Closing it waits until none of its processes is left. */
final class ChildProcess implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(ChildProcess.class);
    private static final Pattern ANSI_CODE = Pattern.compile("\u001B\\[[0-9;?]*[A-Za-z]");
    private static final int MAX_LINE_CHARS = 1 << 16;
    private static final Duration DRAIN_LIMIT = Duration.ofSeconds(2);

    private final Process keeper;
    private final ProcessFamily family;
    private final Thread pump;
    private final List<String> cleanUp;
    private boolean closed;

    ChildProcess(Process keeper, ProcessFamily family, List<String> cleanUp, Consumer<String> lines) {
        this.cleanUp = cleanUp;
        this.keeper = keeper;
        this.family = family;
        pump = new Thread(() -> pump(lines), "server-output");
        pump.setDaemon(true);
        pump.start();
    }

    boolean isAlive() {
        return keeper.isAlive();
    }

    /** Whether that process is the program, or one that came of it. */
    boolean includes(long pid) {
        return ProcessHandle.of(pid).filter(family::belongs).isPresent();
    }

    /** Only once it has exited. */
    int exitStatus() {
        return keeper.exitValue();
    }

    /** Afterwards, all of its output has been delivered. */
    @Override
    public void close() {
        if (closed) {
            return;
        }
        closed = true;
        try {
            keeper.getOutputStream().close();
        } catch (IOException e) {
            LOG.debug("the keeper has gone already", e);
        }
        try {
            keeper.waitFor(ProcessFamily.GRACE.plusSeconds(2).toMillis(), TimeUnit.MILLISECONDS);
            // Normally nothing is left, but the keeper may have been killed.
            family.end(ProcessFamily.GRACE);
            Keeper.runCleanUp(cleanUp);
            pump.join(DRAIN_LIMIT.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** A carriage return ends a line too, so that a progress bar shows what the program is doing. */
    private void pump(Consumer<String> lines) {
        var line = new StringBuilder();
        try (Reader output = keeper.inputReader(UTF_8)) {
            int next;
            do {
                next = output.read();
                if (next >= 0 && next != '\n' && next != '\r') {
                    // The rest of an endless line is dropped: splitting it could split a secret.
                    if (line.length() < MAX_LINE_CHARS) {
                        line.append((char) next);
                    }
                } else if (!line.isEmpty()) {
                    lines.accept(ANSI_CODE.matcher(line).replaceAll(""));
                    line.setLength(0);
                }
            } while (next >= 0);
        } catch (IOException e) {
            LOG.debug("the output ended abruptly", e);
        }
    }
}
