package dev.phasebench.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.phasebench.Tables;
import dev.phasebench.result.Cause;
import dev.phasebench.result.Json;
import dev.phasebench.result.Units;
import dev.phasebench.run.VirtualRun;
import dev.phasebench.store.RunFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.openqa.selenium.By;
import org.openqa.selenium.Keys;
import org.openqa.selenium.Point;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.logging.LogType;
import tools.jackson.databind.JsonNode;

class ReportIT {
    private static final String HOSTILE = "</script><img src=x onerror=alert(1)>&amp;";

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    @Tag("slow")
    void aRunIsWatchedToItsEndAndThenReportedAndCompared() throws IOException {
        var run = box.orchestrate(Sandbox.SMALL_PLAN, "--set=engine.args.sim-startup=3")
                .awaitSaying("launching");
        var watch = box.bench("status", "run", "--watch");
        run.exits(0);

        assertThat(watch.exits(0).err()).contains("launching", "finished").doesNotContain("\u001B");
        assertThat(watch.out()).contains("plan: finished");
        assertThat(box.bench("report", "run", "--format=markdown").exits(0).out())
                .contains("## m. Deploy base");
        assertThat(box.bench("compare", "run", "run").exits(0).out()).contains("3 points matched");
        box.write("fast.json", """
                {"max_concurrency": 4, "completed": 1, "total_input_tokens": 64,
                 "total_output_tokens": 8, "output_throughput": 1e6}""");
        assertThat(box.bench("compare", "fast.json", "run", "--fail-on-regression=5%")
                        .exits(1)
                        .err())
                .contains("1 regression");
    }

    @Test
    @Tag("browser")
    void theDemosReportWorksOfflineInABrowser() throws IOException {
        box.orchestrate(
                        Files.readString(Path.of("config/demo.yaml")).replace("demo-4b", '"' + HOSTILE + '"'),
                        "--set=engine.args.sim-time-scale=0.05")
                .exits(0);
        box.bench("report", "run", "--out=elsewhere/page.html").exits(0);
        String page = box.path("elsewhere/page.html").toUri().toString();
        try (var browser = new Browser(box.path("browser"))) {
            browser.get(page);

            assertThat(browser.findElement(By.className("subject")).getText()).isEqualTo(HOSTILE);
            assertThat(browser.findElements(By.tagName("img"))).isEmpty();
            assertThat(browser.findElements(By.className("chart")))
                    .hasSize(4)
                    .allSatisfy(
                            chart -> assertThat(browser.endOfAxis(chart, "x")).isGreaterThan(1));
            assertThat(browser.findElements(By.className("bar")))
                    .hasSizeGreaterThan(8)
                    .anyMatch(bar -> bar.getSize().width > 100);
            useTheControls(browser);
            assertThat(browser.manage().logs().get(LogType.BROWSER)).isEmpty();
            assertThat(browser.requestsOf(page)).containsExactly(page);
        }
    }

    private static void useTheControls(Browser browser) {
        browser.findElements(By.tagName("option")).get(1).click();
        assertThat(browser.findElements(By.className("panel")).stream().map(WebElement::isDisplayed))
                .startsWith(false, true, false);

        browser.executeCdpCommand(
                "Browser.grantPermissions",
                Map.of("permissions", List.of("clipboardReadWrite", "clipboardSanitizedWrite")));
        WebElement copy = browser.findElement(By.cssSelector(".command button"));
        copy.click();
        await().untilAsserted(() -> assertThat(browser.executeScript("return navigator.clipboard.readText()"))
                .asString()
                .startsWith("vllm serve demo/4b")
                .isEqualTo(browser.findElement(By.tagName("code")).getText()));
    }

    /** A run in virtual time with close points, two GPU counts, a rate search, a wide matrix and failures. */
    @Nested
    @Tag("browser")
    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    class AFullReport {
        private static final int A4_TEXT_WIDTH_PX = 703;
        private static final String PLAN = """
            engine: {simulated: true}
            phases: [curve, verify, matrix, rate]
            models:
              - model: a-model-with-a-rather-long-name
                variants:
                  base: {}
                  mtp: {args: {speculative-config: {method: mtp, num_speculative_tokens: 2}}}
                  tp2: {args: {tensor-parallel-size: 2}}
                  broken: {args: {kv-cache-dtype: fp8}}
            workload: {input_tokens: 256, output_tokens: 32}
            measure: {repeats: 2, requests: 16}
            slo: {p99_ttft_ms: 400}
            sweep: {grid: [{max-num-seqs: 4, chat-template: %s}, {max-num-seqs: 8}]}
            curve: {concurrency: [1, 2, 4, 8]}
            matrix: {concurrency: 2, input_tokens: 64, output_tokens: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 7777]}
            rate: {requests_per_second: [4, 200], duration: 10s}
            """.formatted(Json.MAPPER.writeValueAsString(HOSTILE));

        private Path home;
        private VirtualRun run;
        private Browser browser;
        private List<Map<String, String>> curve;

        @BeforeAll
        void runAndStartTheBrowser(@TempDir Path folder) {
            home = folder;
            run = new VirtualRun(home);
            run.invoke(PLAN, engine -> {
                engine.makeNoisy(0.02, 0, 0, 0, 1);
                engine.launchFault =
                        setup -> setup.args().flags().containsKey("kv-cache-dtype") ? Cause.OUT_OF_MEMORY : null;
            });
            curve = run.rows("phase=curve", "status=ok");
            assertThat(curve).hasSizeGreaterThanOrEqualTo(18);
            browser = new Browser(home.resolve("browser"));
        }

        @BeforeEach
        void openThePage() {
            browser.executeCdpCommand("Emulation.setScriptExecutionDisabled", Map.of("value", false));
            browser.executeCdpCommand("Emulation.setEmulatedMedia", Map.of("media", ""));
            browser.setWidth(1280, false);
            browser.get(run.folder.root().resolve(RunFolder.REPORT).toUri().toString());
        }

        @AfterAll
        void endTheBrowser() {
            browser.close();
        }

        @Test
        void hoveringOverEachPointOfTheCurvesGivesItsOwnFigures() {
            WebElement byTtft = chart("Throughput against p99 TTFT");
            WebElement bySpeed = chart("Throughput against speed per user");
            for (Map<String, String> point : curve) {
                browser.moveMouseTo(pixelOf(byTtft, point));
                assertThat(browser.tooltip(byTtft)).containsPattern(figuresOf(point));

                browser.moveMouseTo(browser.pixelOf(bySpeed, userSpeed(point), throughputPerGpu(point)));
                assertThat(browser.tooltip(bySpeed)).containsPattern(figuresOf(point));
            }
            Map<String, String> winner = Tables.where(
                            curve,
                            "point_id=" + run.state().at("/winners/0/point_id").stringValue())
                    .get(0);
            browser.moveMouseTo(pixelOf(byTtft, winner));
            assertThat(browser.tooltip(byTtft))
                    .containsPattern(figuresOf(winner))
                    .contains("Notes winner")
                    .doesNotContain(" | ");
        }

        @Test
        void aDistributionAndTheRateChartGiveTheirValues() {
            Map<String, String> best = Tables.where(
                            curve,
                            "point_id=" + run.state().at("/winners/0/point_id").stringValue())
                    .get(0);
            double medianMs = Tables.number(best, "median_e2el_ms");
            WebElement distribution = chart("Time to the last token");
            browser.moveMouseTo(browser.pixelOf(distribution, medianMs, 50));
            assertThat(browser.tooltip(distribution))
                    .contains(best.get("variant") + " Load " + best.get("concurrency")
                            + " users Requests at least this quick 50% Latency " + Units.millis(medianMs));

            double ttftMs =
                    Tables.number(run.rows("phase=rate", "request_rate=4").get(0), "p99_ttft_ms");
            WebElement rates = chart("p99 TTFT against the offered rate");
            browser.moveMouseTo(browser.pixelOf(rates, 4, ttftMs));
            assertThat(browser.tooltip(rates))
                    .contains("Offered rate 4 req/s", "p99 TTFT (limit 400 ms) " + Units.millis(ttftMs), "Result met");
        }

        @Test
        void theKeyboardReachesEveryPointAndFlagsStayText() {
            WebElement chart = chart("Throughput against p99 TTFT");
            browser.findElement(By.cssSelector(".legend button:last-child")).sendKeys(Keys.TAB);
            var seen = new ArrayList<String>();
            while (seen.size() < curve.size()) {
                seen.add(browser.tooltip(chart));
                browser.switchTo().activeElement().sendKeys(Keys.ARROW_RIGHT);
            }

            assertThat(curve)
                    .allSatisfy(
                            point -> assertThat(seen).anyMatch(figuresOf(point).asPredicate()));
            assertThat(seen).anyMatch(tooltip -> tooltip.contains("chat-template=" + HOSTILE));
            assertThat(browser.findElements(By.tagName("img"))).isEmpty();
        }

        @Test
        void aPhoneDoesNotScrollSidewaysAndTapsReachEveryPoint() {
            browser.setWidth(320, true);
            browser.navigate().refresh();
            assertThat(browser.overflowing(".scroll:has(.cards)")).isEmpty();

            WebElement chart = chart("Throughput against p99 TTFT");
            for (Map<String, String> point : curve) {
                Point pixel = pixelOf(chart, point);
                // A finger covers several points, and each tap goes on to the next of them.
                await().pollInSameThread()
                        .pollDelay(Duration.ZERO)
                        .pollInterval(Duration.ofMillis(1))
                        .atMost(Duration.ofMinutes(1))
                        .untilAsserted(() -> {
                            browser.tap(pixel);
                            assertThat(browser.tooltip(chart)).containsPattern(figuresOf(point));
                        });
                assertThat(browser.executeScript("return document.documentElement.scrollWidth"))
                        .isEqualTo(320L);
            }
        }

        @Test
        void hidingVariantsRescalesTheAxes() {
            WebElement chart = chart("Throughput against speed per user");
            double fastestOfBase = Tables.where(curve, "variant=base").stream()
                    .mapToDouble(this::userSpeed)
                    .max()
                    .orElseThrow();
            double withAll = browser.endOfAxis(chart, "x");
            List<WebElement> others =
                    browser.findElement(By.className("legend")).findElements(By.cssSelector("button + button"));

            others.forEach(WebElement::click);
            assertThat(browser.endOfAxis(chart, "x")).isLessThan(withAll).isGreaterThanOrEqualTo(fastestOfBase);

            others.forEach(WebElement::click);
            assertThat(browser.endOfAxis(chart, "x")).isEqualTo(withAll);
        }

        @Test
        void everyTableLiesInsideItsBoxOnAScreenAndOnA4() {
            assertThat(browser.overflowing("html, .scroll")).isEmpty();

            browser.executeScript("document.querySelectorAll('details').forEach(fold => fold.open = true)");
            browser.executeCdpCommand("Emulation.setEmulatedMedia", Map.of("media", "print"));
            browser.setWidth(A4_TEXT_WIDTH_PX, false);
            assertThat(browser.overflowing("html, .scroll, pre, .command")).isEmpty();
        }

        @Test
        void thePrintedPageHasWholeChartsAndEveryFoldUnfolded() throws IOException {
            List<WebElement> folded = browser.findElements(By.cssSelector("details:not([open], .points)"));
            Path pdf = Files.write(home.resolve("report.pdf"), browser.printToA4());

            String text = textOf(pdf);
            assertThat(text).contains("7777 out", "overloaded");
            assertThat(text.lines().filter(line -> line.contains("tool_call") && line.contains("evidence")))
                    .as("the check of each variant that ran")
                    .hasSize(3);
            assertThat(text.lines().filter(line -> line.contains("Log: ")))
                    .hasSize(browser.findElements(By.cssSelector("[data-tone=FAILURE]"))
                            .size())
                    .hasSizeGreaterThan(1);
            assertThat(browser.findElements(By.className("chart"))).hasSize(5).allSatisfy(chart -> {
                JsonNode data = Json.MAPPER.readTree(chart.getDomAttribute("data-chart"));
                assertThat(text.split("\f"))
                        .as("a page with both the caption above the chart and the axis below it")
                        .anySatisfy(page -> assertThat(page.lines().map(String::strip))
                                .containsSubsequence(
                                        data.get("title").stringValue(),
                                        data.at("/x/title").stringValue()));
            });
            assertThat(folded).isNotEmpty().allMatch(fold -> fold.getDomAttribute("open") == null);
        }

        @Test
        void withoutScriptsATableGivesEachPointsFigures() {
            browser.executeCdpCommand("Emulation.setScriptExecutionDisabled", Map.of("value", true));
            browser.navigate().refresh();

            WebElement chart = chart("Throughput against p99 TTFT");
            assertThat(chart.findElement(By.tagName("canvas")).isDisplayed()).isFalse();
            String table = chart.findElement(By.tagName("table")).getDomProperty("innerText");
            assertThat(curve)
                    .allSatisfy(point -> assertThat(table)
                            .contains(
                                    Units.number(throughputPerGpu(point)) + " tok/s",
                                    Units.millis(Tables.number(point, "p99_ttft_ms"))));
        }

        private WebElement chart(String title) {
            return browser.findElement(By.xpath("//figure[figcaption='" + title + "']"));
        }

        private Point pixelOf(WebElement chart, Map<String, String> point) {
            return browser.pixelOf(chart, Tables.number(point, "p99_ttft_ms"), throughputPerGpu(point));
        }

        /** What a tooltip must say of a row of the CSV, all within one of the points that it shows. */
        private Pattern figuresOf(Map<String, String> point) {
            return Pattern.compile(Stream.of(
                            point.get("variant") + " seqs=" + point.get("max_num_seqs") + " ",
                            "Concurrency " + point.get("concurrency") + " ",
                            "Output throughput per GPU " + Units.number(throughputPerGpu(point)) + " tok/s",
                            "p99 TTFT " + Units.millis(Tables.number(point, "p99_ttft_ms")),
                            "Speed per user " + Units.number(userSpeed(point)) + " tok/s")
                    .map(Pattern::quote)
                    .collect(joining("[^|]*")));
        }

        private double throughputPerGpu(Map<String, String> point) {
            return Tables.number(point, "output_throughput") / Tables.number(point, "tensor_parallel_size");
        }

        private double userSpeed(Map<String, String> point) {
            return 1000 / Tables.number(point, "median_tpot_ms");
        }

        private String textOf(Path pdf) throws IOException {
            Process poppler = new ProcessBuilder("pdftotext", "-layout", pdf.toString(), "-").start();
            return new String(poppler.getInputStream().readAllBytes(), UTF_8);
        }
    }
}
