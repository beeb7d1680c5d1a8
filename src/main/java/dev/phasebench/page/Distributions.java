package dev.phasebench.page;

import dev.phasebench.stats.Sample;
import dev.phasebench.store.RequestLog;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The latencies of every request at each variant's best point. It remembers what it has read, as an attempt never
 * changes.
 */
final class Distributions {
    private static final List<Integer> PERCENTS = IntStream.rangeClosed(0, 100)
            .filter(percent -> percent % 4 == 0 || percent > 92)
            .boxed()
            .toList();

    private final Map<String, List<RequestLog.Timed>> byAttempt = new HashMap<>();

    Stream<Block> of(List<Contender> contenders) {
        List<Chart> charts = Stream.of(
                        chart("Time to the first token", "TTFT", contenders, RequestLog.Timed::ttftMs),
                        chart("Time to the last token", "Latency", contenders, RequestLog.Timed::e2elMs))
                .filter(chart -> !chart.lines().isEmpty())
                .toList();
        return charts.isEmpty() ? Stream.empty() : Stream.of(new Block.Row(charts));
    }

    private Chart chart(
            String title, String name, List<Contender> contenders, ToDoubleFunction<RequestLog.Timed> latency) {
        List<Chart.Line> lines = contenders.stream()
                .flatMap(contender -> Sample.of(requests(contender).mapToDouble(latency)).stream()
                        .map(sample -> new Chart.Line(
                                contender.series(),
                                false,
                                PERCENTS.stream()
                                        .map(percent ->
                                                new Chart.Dot(sample.percentile(percent), percent, 0, "", false, false))
                                        .toList())))
                .toList();
        return new Chart(
                title,
                Axis.ofTime(name, Chart.xs(lines)),
                Axis.of("Requests at least this quick (%)", DoubleStream.of(100)),
                lines,
                null,
                false);
    }

    private Stream<RequestLog.Timed> requests(Contender contender) {
        return contender.best().stream()
                .flatMap(best -> best.outcome().counted().stream())
                .flatMap(attempt ->
                        byAttempt
                                .computeIfAbsent(
                                        attempt.id(),
                                        id -> RequestLog.samples(contender.run().folder(), attempt))
                                .stream());
    }
}
