package dev.phasebench.engine;

import dev.phasebench.plan.PlanDocument;
import dev.phasebench.result.Fingerprint;
import dev.phasebench.result.SurroundingsException;
import dev.phasebench.rig.Host;
import dev.phasebench.rig.LocalContent;
import dev.phasebench.rig.Programs;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** Private Python environments, one for each list of packages, shared by all of a user's runs. */
final class VirtualEnvs {
    private static final String DONE = ".complete";
    private static final Duration POLL = Duration.ofMillis(100);

    private final Path root;
    private final PlanDocument document;
    private final Map<String, String> environment;
    private final Errands errands;

    VirtualEnvs(Errands errands) {
        this.errands = errands;
        document = errands.document();
        environment = errands.environment();
        root = Host.ownCache(environment, document.secrets()).resolve("engines");
    }

    /** The environment's {@code vllm}, if it has been made. */
    Optional<Path> existing(List<String> packages) {
        Path folder = folder(packages);
        return Optional.of(folder.resolve("bin/vllm"))
                .filter(vllm -> Files.exists(folder.resolve(DONE)) && Programs.isExecutable(vllm));
    }

    /** The environment's {@code vllm}, installed first if need be. */
    Path install(List<String> packages, Engine.Log log, Consumer<String> status) {
        Path folder = folder(packages);
        try {
            Files.createDirectories(root);
            try (var lock =
                    FileChannel.open(Path.of(folder + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
                var heartbeat = new Heartbeat(status::accept);
                while (lock.tryLock() == null) {
                    heartbeat.beat("waiting", () -> "another bench is installing the same packages");
                    errands.stop().sleep(POLL);
                }
                if (existing(packages).isEmpty()) {
                    status.accept("installing " + String.join(" ", packages) + " into " + folder);
                    Files.deleteIfExists(folder.resolve(DONE));
                    steps(folder, packages)
                            .forEach(command -> errands.run(
                                    command,
                                    "installing the engine",
                                    "Check engine.install and the network.",
                                    log,
                                    status));
                    Files.writeString(folder.resolve(DONE), "");
                }
            }
        } catch (IOException e) {
            throw new SurroundingsException(
                    "cannot make " + folder + " (" + e + "). Point XDG_CACHE_HOME at a disk with room.", e);
        }
        return existing(packages)
                .orElseThrow(() -> new SurroundingsException(
                        "engine.install " + packages + " gave no vllm command. Add vllm to the list."));
    }

    /** Both ways clear the folder first, as an interrupted install may have left half of one. */
    private List<List<String>> steps(Path folder, List<String> packages) {
        String python = folder.resolve("bin/python").toString();
        Function<List<String>, List<String>> withPackages =
                command -> Stream.concat(command.stream(), packages.stream().map(document.secrets()::fill))
                        .toList();
        Optional<String> uv = Programs.find("uv", environment).map(Path::toString);
        if (uv.isPresent()) {
            return List.of(
                    List.of(uv.get(), "venv", "--clear", "--no-project", folder.toString()),
                    withPackages.apply(List.of(uv.get(), "pip", "install", "--python", python)));
        }
        Path python3 = Programs.find("python3", environment)
                .orElseThrow(() -> new SurroundingsException(
                        "installing vLLM needs python3 or uv on the PATH. Install one of them."));
        return List.of(
                List.of(python3.toString(), "-m", "venv", "--clear", folder.toString()),
                withPackages.apply(List.of(python, "-m", "pip", "install")));
    }

    /** A package that is a local path means something else in another plan's folder. */
    private Path folder(List<String> packages) {
        var name = new Fingerprint();
        for (String word : packages) {
            name.add(word);
            LocalContent.fingerprint(document.folder(), document.secrets().fillHome(word))
                    .filter(content -> word.contains("/") || word.contains("."))
                    .ifPresent(name::add);
        }
        return root.resolve(name.hex(16));
    }
}
