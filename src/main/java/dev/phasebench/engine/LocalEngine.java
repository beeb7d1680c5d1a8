package dev.phasebench.engine;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.load.Rehearsal;
import dev.phasebench.openai.ApiClient;
import dev.phasebench.plan.EngineSource;
import dev.phasebench.plan.LaunchOptions;
import dev.phasebench.plan.PlanDocument;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Shell;
import dev.phasebench.result.Cause;
import dev.phasebench.result.EngineFacts;
import dev.phasebench.result.Failure;
import dev.phasebench.result.Launch;
import dev.phasebench.result.Measurement;
import dev.phasebench.result.Point;
import dev.phasebench.result.Units;
import dev.phasebench.rig.Gpus;
import dev.phasebench.workload.PromptFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.commons.io.FileUtils;
import org.jspecify.annotations.Nullable;

/** Launches servers as processes of this machine. */
public final class LocalEngine implements Engine {
    private static final Duration POLL = Duration.ofMillis(50);

    private final PlanDocument document;
    private final Map<String, String> environment;
    private final Gpus gpus;
    private final Executables executables;
    private final Supervisor supervisor;
    private final PromptFiles files;
    private final StopSignal stop;
    private @Nullable CompletableFuture<?> rehearsal;

    public LocalEngine(
            PlanDocument document,
            Map<String, String> environment,
            Gpus gpus,
            Executables executables,
            Supervisor supervisor,
            PromptFiles files,
            StopSignal stop) {
        this.files = files;
        this.document = document;
        this.environment = environment;
        this.gpus = gpus;
        this.executables = executables;
        this.supervisor = supervisor;
        this.stop = stop;
    }

    @Override
    public Server launch(Setup setup, LaunchOptions options, Log log, Consumer<String> status) throws LaunchException {
        ServerCommand command =
                ServerCommand.of(setup, options, executables.locate(setup), document.secrets(), environment);
        log.lines().accept("$ " + Shell.line(setup.env(), command.shown()));
        Optional<Failure> refusal = refusal(setup, command);
        if (refusal.isPresent()) {
            throw new LaunchException(Launch.failed(command.shown(), log.path(), 0), refusal.get());
        }
        var output = new ServerLog();
        var heartbeat = new Heartbeat(status);
        ChildProcess process = start(setup, command, log, output);
        if (rehearsal == null) {
            rehearsal = CompletableFuture.runAsync(Rehearsal::run);
        }
        var client =
                new ApiClient(command.port(), command.name(), command.apiKey().orElse(null));
        Failure failure;
        try {
            awaitHealth(process, client, output, heartbeat, options.startTimeout());
            ApiClient.ServedModel model = ownModel(client, command);
            var ready = new LocalServer.Ready(
                    client.version(), new Supplies(client, model.maxModelLen(), files, document.secrets()).primed());
            Long kvTokens =
                    client.metrics().kvCacheTokens().or(output::kvCacheTokens).orElse(null);
            rehearsal.join();
            output.forgetErrors();
            var launch =
                    new Launch(command.shown(), log.path(), true, seconds(heartbeat), kvTokens, output.compiledCold());
            return new LocalServer(
                    process, output, client, ready, launch, options.stallTimeout(), document.secrets(), stop);
        } catch (NotReadyException e) {
            failure = e.failure;
        } catch (IOException e) {
            failure = new Failure(
                    Cause.LAUNCH_FAILED,
                    document.secrets().anonymise(ApiClient.reason(e)),
                    "The server must offer /v1/models, /version and /tokenize, and any key belongs in args.api-key.");
        } catch (RuntimeException e) {
            process.close();
            throw e;
        }
        var launch = Launch.failed(command.shown(), log.path(), seconds(heartbeat));
        process.close();
        throw new LaunchException(launch, failure);
    }

    @Override
    public Batch runOffline(Point point, Setup pinned, LaunchOptions options, Log log, Consumer<String> status) {
        var batch = new OfflineBatch(
                point, Path.of(System.getProperty("java.io.tmpdir"), "bench-" + UUID.randomUUID() + ".json"));
        ServerCommand command = ServerCommand.instead(
                batch.words(pinned), pinned, options, executables.locate(pinned), document.secrets(), environment);
        log.lines().accept("$ " + Shell.line(pinned.env(), command.shown()));
        var output = new ServerLog();
        var heartbeat = new Heartbeat(status);
        try {
            Measurement measurement = refusal(pinned, command)
                    .map(Measurement::of)
                    .orElseGet(() -> await(
                            batch, start(pinned, command, log, output), output, heartbeat, options.startTimeout()));
            double startupS = Math.max(0, seconds(heartbeat) - requireNonNullElse(measurement.loadS(), 0.0));
            return new Batch(
                    new Launch(
                            command.shown(),
                            log.path(),
                            true,
                            startupS,
                            output.kvCacheTokens().orElse(null),
                            output.compiledCold()),
                    output.version()
                            .map(version -> new EngineFacts(version, false))
                            .orElse(null),
                    measurement);
        } finally {
            FileUtils.deleteQuietly(batch.resultFile().toFile());
        }
    }

    /** A batch may take any time, but prints its progress as it goes. */
    private Measurement await(
            OfflineBatch batch, ChildProcess process, ServerLog output, Heartbeat heartbeat, Duration silence) {
        try (process) {
            Duration lastHeard = Duration.ZERO;
            for (long lines = 0; process.isAlive(); stop.sleep(POLL)) {
                lastHeard = output.lines() > lines ? heartbeat.elapsed() : lastHeard;
                lines = output.lines();
                if (heartbeat.elapsed().minus(lastHeard).compareTo(silence) > 0) {
                    return batch.read()
                            .orElseGet(() -> Measurement.of(new Failure(
                                    Cause.START_TIMEOUT,
                                    "no output for " + Units.duration(silence) + " after: " + output.lastLine(),
                                    "If it was only slow, raise engine.start_timeout.")));
                }
                heartbeat.beat("running", output::lastLine);
            }
        }
        return batch.read()
                .orElseGet(() -> Measurement.of(
                        output.diagnosis().orElseGet(() -> unexplainedExit(process.exitStatus(), output))));
    }

    private ChildProcess start(Setup setup, ServerCommand command, Log log, ServerLog output) {
        if (setup.engine().kind() != EngineSource.Kind.SIMULATED) {
            gpus.expose(setup.gpuCount(), command.environment());
        }
        return supervisor.start(
                command.words(),
                document.folder(),
                command.environment(),
                log.lines().andThen(output::accept));
    }

    private Optional<Failure> refusal(Setup setup, ServerCommand command) {
        if (setup.engine().kind() != EngineSource.Kind.SIMULATED && !gpus.canGive(setup.gpuCount())) {
            return Optional.of(new Failure(
                    Cause.TOO_FEW_GPUS,
                    "it needs " + setup.gpuCount() + " and the run has "
                            + gpus.ids().size(),
                    "Lower the parallel sizes, or give more with --gpus."));
        }
        return command.apiKey()
                .filter(key -> !key.matches("[!-~]([ -~]*[!-~])?"))
                .map(key -> new Failure(
                        Cause.BAD_FLAG,
                        "the API key cannot go in an HTTP header",
                        "Use printable ASCII, with no space or line break around it."));
    }

    private void awaitHealth(
            ChildProcess process, ApiClient client, ServerLog output, Heartbeat heartbeat, Duration limit)
            throws NotReadyException {
        while (!client.isHealthy()) {
            if (!process.isAlive()) {
                // Closing waits for the last of its output, which is where the cause is.
                process.close();
                throw new NotReadyException(
                        output.diagnosis().orElseGet(() -> unexplainedExit(process.exitStatus(), output)));
            }
            if (heartbeat.elapsed().compareTo(limit) > 0) {
                throw new NotReadyException(new Failure(
                        Cause.START_TIMEOUT,
                        "after " + Units.duration(limit) + " its last words were: " + output.lastLine(),
                        "If it was only slow, raise engine.start_timeout."));
            }
            heartbeat.beat("launching", output::lastLine);
            stop.sleep(POLL);
        }
    }

    private static Failure unexplainedExit(int status, ServerLog output) {
        return new Failure(
                Cause.LAUNCH_FAILED,
                "exit status " + status + ", "
                        + output.firstError().orElseGet(() -> "last words: " + output.lastLine()),
                status == LocalServer.KILLED ? LocalServer.KILLED_HINT : "The log may say more.");
    }

    /** Proves that whoever answers on the port is our child. */
    private static ApiClient.ServedModel ownModel(ApiClient client, ServerCommand command)
            throws IOException, NotReadyException {
        List<ApiClient.ServedModel> models;
        try {
            models = client.models();
        } catch (ApiClient.RefusedException e) {
            if (e.status() == 401) {
                throw e;
            }
            models = List.of();
        }
        return models.stream()
                .filter(model -> model.name().equals(command.name()))
                .findFirst()
                .orElseThrow(() -> new NotReadyException(new Failure(
                        Cause.PORT_TAKEN,
                        "the server on port " + command.port() + " does not list this launch's model name",
                        "If engine.command is a script, it must pass on all its arguments.")));
    }

    private static double seconds(Heartbeat heartbeat) {
        return heartbeat.elapsed().toMillis() / 1000.0;
    }

    private static final class NotReadyException extends Exception {
        private final Failure failure;

        NotReadyException(Failure failure) {
            this.failure = failure;
        }
    }
}
