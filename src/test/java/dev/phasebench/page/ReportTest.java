package dev.phasebench.page;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.phasebench.report.Answer;
import dev.phasebench.report.RunView;
import dev.phasebench.result.Cause;
import dev.phasebench.result.Json;
import dev.phasebench.result.Units;
import dev.phasebench.run.VirtualRun;
import dev.phasebench.store.LogExcerpt;
import dev.phasebench.store.RunFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class ReportTest {
    private static final String HOSTILE = "</title><img src=x onerror=alert(1)>\"'|*[a](b)";

    private VirtualRun run;

    @BeforeEach
    void open(@TempDir Path home) {
        run = new VirtualRun(home);
    }

    @Test
    void theAnswerHasTheWinnersGainOverTheBaseAtTheSameLoad() {
        run.invoke(VirtualRun.PLAN, "cost.gpu_hour=2");
        Advice advice =
                Report.of(List.of(view(run)), new Distributions()).advice().get(0);

        assertThat(advice.answer().headline()).isEqualTo("Deploy mtp");
        assertThat(advice.answer().stats())
                .extracting(Answer.Stat::name)
                .containsExactly("Throughput", "Gain over base", "Speed per user", "p99 latency", "p99 TTFT", "Cost");
        JsonNode gain = run.state().at("/winners/0/gain_over_base");
        assertThat(advice.answer().stats().get(1).value())
                .isEqualTo(Units.signedPercent(gain.path("share").asDouble()));
        assertThat(advice.answer().stats().get(1).note()).matches("(at|on average from) \\d.* users");
        assertThat(advice.answer().command())
                .isEqualTo(run.state().at("/winners/0/command").stringValue());
    }

    @Test
    void itIsKeptCurrentDuringARunAndIsTheSameWhenMadeAfterwards() throws IOException {
        Path file = run.folder.root().resolve(RunFolder.REPORT);
        run.onSay = line -> {
            if (line.contains("[matrix 1/")) {
                await().until(() -> Files.exists(file) && Files.readString(file).contains(" left"));
            }
        };

        run.invoke(VirtualRun.PLAN);

        assertThat(run.said).anyMatch(line -> line.contains("[matrix 1/"));
        assertThat(Files.readString(file))
                .contains("none left", "SIMULATED", "Time to the first token")
                .isEqualTo(new Html().of(List.of(view(run))));
    }

    @Test
    void aFailureCastsDoubtAndShowsItsLogAndNamesStayText() {
        run.invoke(
                VirtualRun.PLAN.replace(
                        "- model: m", "- model: m\n    name: " + Json.MAPPER.writeValueAsString(HOSTILE)),
                engine -> engine.launchFault = setup -> setup.args().speculates() ? Cause.OUT_OF_MEMORY : null);

        assertThat(new Html().of(List.of(view(run))))
                .contains("Deploy base", "<li>mtp lacks 1 point: out of memory</li>", ">loading</pre>")
                .doesNotContain("<img");
        assertThat(Markdown.of(List.of(view(run))))
                .contains(
                        "- Warning: mtp lacks 1 point: out of memory",
                        "\\</title>\\<img src=x onerror=alert(1)>\"'\\|\\*\\[a](b). Deploy base",
                        "```sh\nvllm serve m ");
    }

    @Test
    void runsOfOneNameAreToldApartAndShareTheirCharts(@TempDir Path elsewhere) {
        var other = new VirtualRun(elsewhere);
        run.invoke(VirtualRun.PLAN, "slo.p99_ttft_ms=500");
        other.invoke(VirtualRun.PLAN);

        Report report = Report.of(List.of(view(run), view(other)), new Distributions());

        var chart = (Chart)
                ((Block.Row) report.sections().get(0).topics().get("Curves").get(1))
                        .blocks()
                        .get(0);
        assertThat(chart.lines().stream().map(line -> line.series().name()))
                .containsOnly("plan 1: base", "plan 1: mtp", "plan 2: base", "plan 2: mtp");
        assertThat(chart.objective()).isEqualTo(500);
        assertThat(chart.x().title()).isEqualTo("p99 TTFT (ms)");
        assertThat(report.advice()).hasSize(2);
    }

    @ParameterizedTest
    @CsvSource({
        "0.042, 0 0.01 0.02 0.03 0.04 0.05, 84.0%",
        "100, 0 20 40 60 80 100, 100.0%",
        "1001, 0 500 1000 1500, 66.7%",
        "0, 0 0.2 0.4 0.6 0.8 1, 0.0%"
    })
    void anAxisHasRoundTicksFromZeroToJustPastItsValues(double most, String labels, String place) {
        Axis axis = Axis.of("", DoubleStream.of(most));

        assertThat(axis.ticks().stream().map(Axis.Tick::label).collect(joining(" ")))
                .isEqualTo(labels);
        assertThat(axis.fromLeft(most)).isEqualTo(place);
    }

    @Test
    void onlyARunsOwnLogsAreQuoted(@TempDir Path home) throws IOException {
        var folder = new RunFolder(home.resolve("run"));
        Files.writeString(home.resolve("private.log"), "private");
        Files.writeString(
                Files.createDirectories(home.resolve("run/logs")).resolve("own.log"),
                IntStream.range(0, 99).mapToObj(line -> "line " + line + ".\n").collect(joining()));

        assertThat(LogExcerpt.around(folder, "../private.log", "private")).isEmpty();
        assertThat(LogExcerpt.around(folder, "logs/own.log", "line 50.").orElseThrow())
                .startsWith("line 41.")
                .endsWith("line 52.");
    }

    private static RunView view(VirtualRun run) {
        return RunView.open(run.folder.root(), warning -> {});
    }
}
