package dev.phasebench.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** Runs commands in a folder, and times them. */
record Commands(Path folder) {
    /** Through the launcher, whose first call may build the jar. */
    double bench(String... arguments) throws IOException {
        return seconds(Stream.concat(Stream.of(Path.of("bench").toAbsolutePath().toString()), Stream.of(arguments))
                .toList());
    }

    double seconds(List<String> command) throws IOException {
        long start = System.nanoTime();
        Process process = new ProcessBuilder(command)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        assertThat(process.onExit().join().exitValue()).as(output).isZero();
        return (System.nanoTime() - start) / 1e9;
    }
}
