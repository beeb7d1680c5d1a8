package dev.phasebench.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.phasebench.Tables;
import dev.phasebench.plan.Shell;
import dev.phasebench.result.Attempt;
import dev.phasebench.store.RunFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Prints the wall time of one plan on one stand-in GPU and on four, in real time. Each server locks its GPU, and would
 * note finding it locked.
 */
class ParallelBenchmark {
    private static final String PLAN = """
            engine: {command: [./engine], args: {sim-startup: 8}}
            models:
              - model: m
                variants:
                  base: {}
                  mtp1: {args: {speculative-config: {method: mtp, num_speculative_tokens: 1}}}
                  mtp2: {args: {speculative-config: {method: mtp, num_speculative_tokens: 2}}}
                  half: {args: {dtype: half}}
            workload: {input_tokens: 256, output_tokens: 128}
            measure: {repeats: 2, requests: 16}
            sweep: {grid: {max-num-seqs: 4, max-num-batched-tokens: [16, 32, 2048]}}
            curve: {concurrency: 3}
            matrix: {concurrency: [2, 4], input_tokens: [128, 256, 512], output_tokens: [64, 128]}
            """;

    @Test
    void report(@TempDir Path home) throws Exception {
        Files.createDirectory(home.resolve("m"));
        Files.writeString(home.resolve("plan.yaml"), PLAN);
        Files.setPosixFilePermissions(
                Files.writeString(home.resolve("engine"), """
                #!/bin/sh
                exec 9>"gpu$CUDA_VISIBLE_DEVICES"
                flock -n 9 || touch shared
                exec %s simulate "$@"
                """.formatted(
                                Shell.word(Path.of("bench").toAbsolutePath().toString()))),
                PosixFilePermissions.fromString("rwx------"));
        var commands = new Commands(home);
        commands.bench("--version");

        double one = commands.bench("orchestrate", "plan.yaml", "--out", "one", "--gpus", "0");
        double four = commands.bench("orchestrate", "plan.yaml", "--out", "four", "--gpus", "0,1,2,3");

        assertThat(home.resolve("shared")).doesNotExist();
        for (String run : List.of("one", "four")) {
            List<Attempt> attempts = new RunFolder(home.resolve(run)).read().attempts();
            System.out.println(run + ": " + attempts.size() + " points in "
                    + attempts.stream().map(Attempt::launch).distinct().count() + " launches");
        }
        System.out.printf(Locale.ROOT, "one GPU %.0f s, four %.0f s: %.2f times as fast%n", one, four, one / four);
        assertThat(points(home.resolve("four"))).isEqualTo(points(home.resolve("one")));
    }

    private static List<String> points(Path run) {
        return Tables.cells(Tables.read(run.resolve(RunFolder.CSV)), "point_id", "phase", "status");
    }
}
