package dev.phasebench.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.phasebench.result.Json;
import dev.phasebench.rig.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.openqa.selenium.By;
import org.openqa.selenium.WebElement;
import org.openqa.selenium.chrome.ChromeDriver;
import org.openqa.selenium.chrome.ChromeDriverService;
import org.openqa.selenium.chrome.ChromeOptions;
import org.openqa.selenium.logging.LogType;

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
        ChromeDriver browser = browser();
        try {
            browser.get(page);

            assertThat(browser.findElement(By.className("subject")).getText()).isEqualTo(HOSTILE);
            assertThat(browser.findElements(By.tagName("img"))).isEmpty();
            assertThat(browser.findElements(By.className("chart")))
                    .hasSize(4)
                    .allSatisfy(chart -> assertThat(chart.findElements(By.className("series")))
                            .anyMatch(line -> line.getSize().width > 20 && line.getSize().height > 20));
            assertThat(browser.findElements(By.cssSelector(".bars rect")))
                    .hasSizeGreaterThan(8)
                    .anyMatch(bar -> bar.getSize().width > 100);
            useTheControls(browser);
            browser.executeCdpCommand(
                    "Emulation.setDeviceMetricsOverride",
                    Map.of("width", 360, "height", 740, "deviceScaleFactor", 1, "mobile", true));
            assertThat(browser.executeScript("return document.documentElement.scrollWidth"))
                    .isEqualTo(360L);
            assertThat(browser.manage().logs().get(LogType.BROWSER)).isEmpty();
            assertThat(requests(browser, page)).containsExactly(page);
        } finally {
            browser.quit();
        }
    }

    private static void useTheControls(ChromeDriver browser) {
        WebElement line = browser.findElement(By.cssSelector(".chart [data-series='0']"));
        assertThat(line.getCssValue("display")).isNotEqualTo("none");
        browser.findElement(By.cssSelector(".legend button")).click();
        assertThat(line.getCssValue("display")).isEqualTo("none");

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

    private static Stream<String> requests(ChromeDriver browser, String page) {
        return browser.manage().logs().get(LogType.PERFORMANCE).getAll().stream()
                .map(entry -> Json.MAPPER.readTree(entry.getMessage()).at("/message/params"))
                .filter(event -> event.path("documentURL").asString("").equals(page))
                .map(event -> event.at("/request/url").asString(""));
    }

    /** Both programs are named, so that Selenium downloads neither. */
    private ChromeDriver browser() {
        var options = new ChromeOptions()
                .setBinary(
                        Programs.find("chromium", System.getenv()).orElseThrow().toFile())
                .addArguments(
                        "--headless",
                        "--disable-gpu",
                        "--disable-quic",
                        "--no-first-run",
                        "--disable-background-networking",
                        "--disable-component-update",
                        "--disable-sync",
                        "--disable-dev-shm-usage",
                        "--window-size=1280,900",
                        "--user-data-dir=" + box.path("browser"))
                .addArguments(System.getProperty("user.name").equals("root") ? List.of("--no-sandbox") : List.of());
        options.setCapability("goog:loggingPrefs", Map.of(LogType.BROWSER, "ALL", LogType.PERFORMANCE, "ALL"));
        return new ChromeDriver(
                new ChromeDriverService.Builder()
                        .usingDriverExecutable(Programs.find("chromedriver", System.getenv())
                                .orElseThrow()
                                .toFile())
                        .build(),
                options);
    }
}
