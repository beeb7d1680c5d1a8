package dev.phasebench.report;

import dev.phasebench.phase.Cell;
import dev.phasebench.phase.OperatingPoint;
import dev.phasebench.phase.Standing;
import dev.phasebench.result.Units;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The three ways to run a model that has no SLO, with their commands. */
final class OperatingPointTable {
    private OperatingPointTable() {}

    static Optional<Answer.Topic> of(Standing standing, Winner winner) {
        List<OperatingPoint> points = OperatingPoint.of(standing);
        if (points.isEmpty()) {
            return Optional.empty();
        }
        boolean perGpu = Answer.differInGpus(points.stream().map(OperatingPoint::cell));
        var table = new Table(
                "Aim",
                "Variant",
                "Set-up",
                "Users",
                perGpu ? "Throughput per GPU" : "Throughput",
                "Speed per user",
                "p99 latency",
                "p99 TTFT");
        for (OperatingPoint point : points) {
            Cell cell = point.cell();
            table.add(
                    name(point.aim()),
                    cell.target().variant(),
                    SetupText.label(cell.target(), cell.setup()),
                    Integer.toString(cell.point().concurrency()),
                    Units.tokenRate(
                            perGpu ? cell.throughputPerGpu() : cell.figures().outputThroughput()),
                    cell.figures()
                            .tokensPerSecondPerUser()
                            .map(speed -> Units.number(speed) + " tok/s")
                            .orElse("–"),
                    Units.millis(cell.figures().e2el().p99()),
                    Units.millis(cell.figures().ttft().p99()));
        }
        var notes = new ArrayList<>(
                List.of("Each row holds while a replica has that many requests in flight. The command does "
                        + "not enforce that, so cap them in the load balancer. To have the point chosen by "
                        + "your own latency limits, add an slo to the plan."));
        points.get(points.size() - 1)
                .stillRising(standing)
                .ifPresent(step -> notes.add("Throughput was still rising at the grid's largest max-num-seqs, "
                        + step.own().setup().maxNumSeqs()
                        + " ("
                        + Units.signedPercent(step.throughput().asChange().share()) + " from "
                        + step.rival().point().concurrency() + " to "
                        + step.own().describeLoad()
                        + "). Add a larger one to sweep.grid to find the most throughput."));
        return Optional.of(new Answer.Topic("Three ways to run it", table, notes, commands(winner)));
    }

    /** Aims that share a command are named together. */
    private static Map<String, String> commands(Winner winner) {
        var aims = new LinkedHashMap<String, String>();
        for (Winner.Option option : winner.operatingPoints()) {
            aims.merge(option.command(), name(option.aim()), (one, other) -> one + " / " + other);
        }
        var commands = new LinkedHashMap<String, String>();
        aims.forEach((command, names) -> commands.put(names, command));
        return commands;
    }

    private static String name(OperatingPoint.Aim aim) {
        return switch (aim) {
            case FASTEST_PER_USER -> "Fastest for each user";
            case BALANCED -> "Balanced";
            case MOST_THROUGHPUT -> "Most throughput";
        };
    }
}
