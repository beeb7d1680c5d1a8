package dev.phasebench.engine;

import dev.phasebench.plan.LaunchOptions;
import dev.phasebench.plan.Setup;
import java.util.function.Consumer;

/** Something that can start servers. */
public interface Engine {
    /**
     * Blocks until the server is ready.
     *
     * @param log takes the command and each line of output, free of secrets, on any thread
     * @param status hears now and then what a slow launch is doing
     */
    Server launch(Setup setup, LaunchOptions options, Log log, Consumer<String> status) throws LaunchException;

    /** Where a launch's output goes, and the path that names it in results. */
    record Log(String path, Consumer<String> lines) {}
}
