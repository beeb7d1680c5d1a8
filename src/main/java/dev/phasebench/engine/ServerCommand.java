package dev.phasebench.engine;

import dev.phasebench.plan.LaunchOptions;
import dev.phasebench.plan.Secrets;
import dev.phasebench.plan.ServerArgs;
import dev.phasebench.plan.Setup;
import dev.phasebench.result.SurroundingsException;
import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * How one server is started. What is recorded and what is run come from the same words, so they cannot differ.
 *
 * @param name the served name, new for each launch: a server that lists it can only be this one
 * @param shown the command with placeholders in it
 */
record ServerCommand(int port, String name, List<String> words, List<String> shown, Map<String, String> environment) {
    private static final String API_KEY = "VLLM_API_KEY";

    /** Below the range that Linux gives to outgoing connections, one of which could take the port during a launch. */
    private static final int FIRST_PORT = 20_000;

    private static final int LAST_PORT = 32_000;

    static ServerCommand of(
            Setup setup,
            LaunchOptions options,
            Executables.Program program,
            Secrets secrets,
            Map<String, String> inherited) {
        int port = freePort();
        String name = "bench-" + UUID.randomUUID();
        ServerArgs args = setup.args()
                .with("host", List.of("127.0.0.1"))
                .with("port", port)
                .with("served-model-name", List.of(name));
        if (!args.has("no-disable-uvicorn-access-log")) {
            args = args.with("disable-uvicorn-access-log", List.of());
        }
        return of(
                port,
                name,
                Stream.concat(Stream.of(setup.model()), args.words().stream()).toList(),
                setup,
                options,
                program,
                secrets,
                inherited);
    }

    /** The engine's program with other words in place of {@code serve}. It has no port and no name. */
    static ServerCommand instead(
            List<String> tail,
            Setup setup,
            LaunchOptions options,
            Executables.Program program,
            Secrets secrets,
            Map<String, String> inherited) {
        UnaryOperator<List<String>> butLast = words -> words.subList(0, words.size() - 1);
        var bare =
                new Executables.Program(butLast.apply(program.words()), butLast.apply(program.shown()), program.bin());
        return of(0, "", tail, setup, options, bare, secrets, inherited);
    }

    private static ServerCommand of(
            int port,
            String name,
            List<String> tail,
            Setup setup,
            LaunchOptions options,
            Executables.Program program,
            Secrets secrets,
            Map<String, String> inherited) {
        var environment = new HashMap<>(inherited);
        if (Stream.of("VLLM_DO_NOT_TRACK", "DO_NOT_TRACK").noneMatch(options.env()::containsKey)) {
            environment.put("VLLM_NO_USAGE_STATS", "1");
        }
        // Output arrives as it is written, and renaming a process leaves our mark in its environment alone.
        environment.putAll(Map.of("PYTHONUNBUFFERED", "1", "SPT_NOENV", "1"));
        Stream.of(setup.env(), options.env())
                .forEach(env -> env.forEach((key, value) -> environment.put(key, secrets.fill(value))));
        if (program.bin() != null) {
            // vLLM compiles kernels with tools that were installed beside it.
            environment.merge("PATH", program.bin().toString(), (path, bin) -> bin + File.pathSeparator + path);
        }
        return new ServerCommand(
                port,
                name,
                Stream.concat(program.words().stream(), tail.stream().map(secrets::fill))
                        .toList(),
                Stream.concat(program.shown().stream(), tail.stream()).toList(),
                environment);
    }

    /** The key that the server will ask for, whether the plan, the command or the shell gave it. */
    Optional<String> apiKey() {
        for (int i = 0; i < words.size(); i++) {
            if (words.get(i).matches("--api[-_]key=.+")) {
                return Optional.of(words.get(i).substring("--api-key=".length()));
            }
            if (i > 0 && words.get(i - 1).matches("--api[-_]key")) {
                return Optional.of(words.get(i));
            }
        }
        return Optional.ofNullable(environment.get(API_KEY)).filter(key -> !key.isEmpty());
    }

    private static int freePort() {
        return ThreadLocalRandom.current()
                .ints(1000, FIRST_PORT, LAST_PORT)
                .filter(ServerCommand::isFree)
                .findFirst()
                .orElseThrow(() -> new SurroundingsException("no loopback port from " + FIRST_PORT + " to " + LAST_PORT
                        + " can be opened. Check the machine's network set-up."));
    }

    private static boolean isFree(int port) {
        try (var socket = new ServerSocket()) {
            socket.setReuseAddress(false);
            socket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), port));
            return true;
        } catch (IOException e) {
            return false;
        }
    }
}
