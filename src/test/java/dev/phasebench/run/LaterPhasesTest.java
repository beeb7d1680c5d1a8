package dev.phasebench.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.phasebench.Tables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The rate and offline phases, in virtual time. */
class LaterPhasesTest {
    private static final String PLAN = """
            engine: {args: {max-num-seqs: 8}}
            models: [{model: ./m, name: m}]
            phases: [curve, rate]
            workload: {input_tokens: 256, output_tokens: 100}
            measure: {repeats: 2, requests: 16}
            curve: {concurrency: [4]}
            rate: {requests_per_second: [1, 4], duration: 1m}
            """;

    private final VirtualRun run;

    LaterPhasesTest(@TempDir Path home) throws IOException {
        Files.createDirectory(home.resolve("m"));
        run = new VirtualRun(home);
    }

    @Test
    void eachRateRunsOnTheWinnersLaunchAndOneThatOverloadsItEndsEarlyAndSparesTheRest() {
        assertThat(run.invoke(PLAN, "rate.requests_per_second=[2, 8, 40, 80]")).isEqualTo(Run.Ending.COMPLETE);

        List<Map<String, String>> rows = run.rows("phase=rate");
        assertThat(Tables.cells(rows, "request_rate", "status", "stop"))
                .containsExactly("2 ok duration", "8 ok duration", "40 ok overloaded", "80 skipped ");
        assertThat(Tables.number(rows.get(1), "request_throughput")).isCloseTo(8, withinPercentage(3));
        assertThat(rows.get(1).get("warnings")).isEmpty();
        assertThat(rows.get(2).get("warnings")).contains("overloaded");
        assertThat(Tables.number(rows.get(2), "duration_s")).isLessThan(10);
        assertThat(run.engine.launches).hasSize(1);
    }

    @Test
    void withAnObjectiveTheHighestRateIsFoundToWithinFivePercentAndKept() {
        run.invoke(PLAN, "slo.p99_ttft_ms=400");

        double best = Tables.number(run.rows("phase=rate", "selected=true").get(0), "request_rate");
        assertThat(run.rows("phase=rate", "slo=met")).allMatch(row -> Tables.number(row, "request_rate") <= best);
        assertThat(run.rows("phase=rate", "slo=missed"))
                .anyMatch(row -> Tables.number(row, "request_rate") <= 1.05 * best);
        assertThat(run.state().path("choices").toString()).contains("requests a second meet the objective, and");

        run.invoke(PLAN, "slo.p99_ttft_ms=400");
        assertThat(run.engine.launches).isEmpty();
    }

    @Test
    void aLongerDurationMeasuresAgainAndAShorterOneDoesNot() {
        run.invoke(PLAN);
        run.invoke(PLAN, "rate.duration=30s");
        assertThat(run.engine.measured).isEmpty();
        run.invoke(PLAN, "rate.duration=2m");
        assertThat(run.engine.measured).hasSize(2);
    }

    @Test
    void offlineRunsOnceForEachTensorParallelSizeAndItsFailureTouchesNoOtherPoint() {
        String[] edits = {"phases=[sweep, offline]", "sweep.grid={tensor-parallel-size: [1, 2], max-num-seqs: [4, 8]}"};

        assertThat(run.invoke(
                        PLAN,
                        engine -> engine.kills =
                                point -> !point.needsServer() && point.setup().gpuCount() == 2,
                        edits))
                .isEqualTo(Run.Ending.SOME_FAILED);

        assertThat(Tables.cells(
                        run.rows("phase=offline"), "tensor_parallel_size", "max_num_seqs", "status", "p99_ttft_ms"))
                .containsExactly("1 8 ok ", "2 8 failed ");
        assertThat(run.rows("phase=sweep", "status=ok")).hasSize(4);
    }

    @Test
    void anEngineWithNoOfflineCommandIsSkippedWithTheReason() {
        run.invoke(PLAN, "phases=[offline]", "engine.command=[./start.sh]");

        assertThat(Tables.cells(run.rows(), "status", "failure"))
                .singleElement()
                .asString()
                .startsWith("skipped only an engine");
    }
}
