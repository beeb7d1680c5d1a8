package dev.phasebench.report;

import dev.phasebench.phase.Cell;
import dev.phasebench.phase.CurveComparison;
import dev.phasebench.phase.Objective;
import dev.phasebench.phase.PointComparison;
import dev.phasebench.result.Units;
import dev.phasebench.stats.Difference;
import java.util.List;
import java.util.Map;

/** The winner beside each other variant, at every load that both have. */
public final class SameLoadTables {
    private SameLoadTables() {}

    public static List<Answer.Topic> of(Recommendation recommendation) {
        return recommendation.comparisons().stream()
                .filter(curves -> !curves.loads().isEmpty())
                .map(curves -> topic(new ComparisonWords(recommendation, curves)))
                .toList();
    }

    private static Answer.Topic topic(ComparisonWords words) {
        CurveComparison curves = words.curves();
        boolean perGpu = words.differInGpus();
        String unit = perGpu ? " tok/s per GPU" : " tok/s";
        var table = new Table(
                perGpu ? "Users per GPU" : "Users",
                words.own() + unit,
                words.rival() + unit,
                "Difference (95% interval)",
                words.own() + " p99 latency",
                words.rival() + " p99 latency",
                "Verdict");
        Objective objective = words.recommendation().objective();
        for (PointComparison load : curves.loads()) {
            table.add(
                    words.load(load.own()),
                    throughput(load.own(), perGpu, objective),
                    throughput(load.rival(), perGpu, objective),
                    Units.change(load.throughput().asChange()),
                    Units.millis(load.own().p99Latency().mean()),
                    Units.millis(load.rival().p99Latency().mean()),
                    words.verdict(load));
        }
        if (curves.loads().size() > 1) {
            Difference mean = curves.meanThroughput().orElseThrow();
            String leader = (mean.isHigher() ? words.own() : words.rival()) + " has more throughput";
            table.add(
                    "Average",
                    "",
                    "",
                    Units.change(mean.asChange()),
                    "",
                    "",
                    mean.isClear() ? leader : "too close to call");
        }
        Cell winner = words.recommendation().cell();
        List<String> notes = curves.atEqualLatency(winner).stream()
                .map(lead -> "At an equal p99 latency of "
                        + Units.millis(winner.p99Latency().mean()) + ", the difference in throughput is "
                        + (lead.isClear()
                                ? Units.change(lead.asChange())
                                : Units.signedPercent(lead.asChange().share())
                                        + ", which is within the noise of the two p99 figures")
                        + ".")
                .toList();
        return new Answer.Topic(
                words.own() + " against " + words.rival() + " at the same load", table, notes, Map.of());
    }

    private static String throughput(Cell cell, boolean perGpu, Objective objective) {
        return Units.number((perGpu ? cell.throughputPerGpu() : cell.figures().outputThroughput()).mean())
                + objective
                        .verdict(cell.point(), cell.outcome())
                        .map(verdict -> " (SLO " + verdict + ")")
                        .orElse("");
    }
}
