package dev.phasebench.rig;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds and asks the machine's programs. */
public final class Programs {
    private static final Logger LOG = LoggerFactory.getLogger(Programs.class);
    private static final int MAX_OUTPUT_BYTES = 1 << 20;

    private Programs() {}

    /** The executable of that name on the environment's PATH. */
    public static Optional<Path> find(String name, Map<String, String> environment) {
        return Pattern.compile(File.pathSeparator)
                .splitAsStream(environment.getOrDefault("PATH", ""))
                .filter(folder -> !folder.isEmpty())
                .map(folder -> Path.of(folder, name).toAbsolutePath())
                .filter(Programs::isExecutable)
                .findFirst();
    }

    public static boolean isExecutable(Path file) {
        return Files.isRegularFile(file) && Files.isExecutable(file);
    }

    /** What a program prints. Empty if it is missing, fails, or takes longer than {@code limit}, as a GPU tool can. */
    public static Optional<String> ask(List<String> command, Map<String, String> environment, Duration limit) {
        Optional<Path> program = find(command.get(0), environment);
        if (program.isEmpty()) {
            return Optional.empty();
        }
        Process process = null;
        try {
            var words = new ArrayList<>(command);
            words.set(0, program.get().toString());
            process = new ProcessBuilder(words)
                    .redirectError(ProcessBuilder.Redirect.DISCARD)
                    .start();
            InputStream out = process.getInputStream();
            var output = new FutureTask<>(() -> new String(out.readNBytes(MAX_OUTPUT_BYTES), UTF_8));
            var reader = new Thread(output, command.get(0));
            reader.setDaemon(true);
            reader.start();
            boolean succeeded = process.waitFor(limit.toMillis(), TimeUnit.MILLISECONDS) && process.exitValue() == 0;
            return succeeded ? Optional.of(output.get(limit.toMillis(), TimeUnit.MILLISECONDS)) : Optional.empty();
        } catch (IOException | ExecutionException | TimeoutException e) {
            LOG.debug("{} did not answer", command, e);
            return Optional.empty();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return Optional.empty();
        } finally {
            if (process != null) {
                process.toHandle().destroyForcibly();
            }
        }
    }
}
