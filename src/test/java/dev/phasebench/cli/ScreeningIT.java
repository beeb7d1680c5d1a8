package dev.phasebench.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ScreeningIT {
    private static final String PLAN = """
            engine: {command: [./engine], args: {sim-time-scale: 0.2}}
            models: [m]
            phases: [smoke, sweep]
            workload: {input_tokens: 256, output_tokens: 4}
            measure: {repeats: 2, requests: 4}
            sweep: {screen: true, grid: {max-num-seqs: [2, 4], max-num-batched-tokens: [8, 2048]}}
            """;

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    @Tag("slow")
    void theClassReachesTheEngineAndTheSummaryHasScreenedBesideLaunched() throws IOException {
        box.script("engine", "exec SIMULATE \"$@\"");

        assertThat(box.orchestrate(PLAN, "--dry-run").exits(0).out())
                .contains("it saves 1 launch", "untested on GPUs", "in up to 3 launches");
        assertThat(box.orchestrate(PLAN).exits(0).out())
                .containsPattern("seqs=2 batched=2048 +\\d+ tok/s \\S+ +\\d+ tok/s");
        assertThat(box.rows("screened=true", "status=ok")).hasSize(5);
    }

    @Test
    @Tag("slow")
    void aGridWithOneCapIsProvenOnALowerOne() throws IOException {
        box.script("engine", "exec SIMULATE \"$@\" --sim-ignore-limits");

        box.orchestrate(PLAN, "--set=sweep.grid={max-num-seqs: 4, max-num-batched-tokens: [8, 16, 2048]}")
                .awaitSaying("requests ran at once under a cap of 1");
    }

    @ParameterizedTest
    @Tag("slow")
    @CsvSource({
        "unset PYTHONPATH; exec SIMULATE \"$@\", No module named",
        "exec SIMULATE \"$@\" --sim-ignore-limits, requests ran at once under a cap of 2"
    })
    void aClassThatIsMissingOrIgnoredLeavesPlainLaunches(String engine, String reason) throws IOException {
        box.script("engine", engine);

        assertThat(box.orchestrate(PLAN).exits(0).out()).contains("every set-up gets a launch", reason);
        assertThat(box.rows("phase=sweep", "status=ok", "screened=false")).hasSize(4);
    }
}
