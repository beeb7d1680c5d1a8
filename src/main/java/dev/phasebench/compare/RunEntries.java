package dev.phasebench.compare;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.phasebench.plan.Phase;
import dev.phasebench.plan.Range;
import dev.phasebench.plan.ServerArgs;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Target;
import dev.phasebench.plan.Workload;
import dev.phasebench.report.Row;
import dev.phasebench.report.RunText;
import dev.phasebench.report.RunView;
import dev.phasebench.result.Figures;
import dev.phasebench.result.Latency;
import dev.phasebench.result.Measurement;
import dev.phasebench.result.Point;
import dev.phasebench.result.RunIdentity;
import dev.phasebench.result.Units;
import dev.phasebench.stats.Estimate;
import dev.phasebench.stats.Summary;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads a run's rows as entries. */
final class RunEntries {
    private final RunView run;
    private final Map<String, Set<String>> axes;

    private RunEntries(RunView run) {
        this.run = run;
        axes = run.campaign().plan().targets().stream().collect(toMap(Target::label, RunEntries::axes));
    }

    /** A point that two phases share counts once, and so does one that a command has run again: its latest. */
    static Side of(RunView run) {
        var rows = new LinkedHashMap<List<String>, Row>();
        Row.all(run.campaign()).stream()
                .filter(row -> (row.inPlan() || row.isStandalone())
                        && row.status() != Row.Status.SKIPPED
                        && row.phase() != Phase.CONTEXT
                        && (row.point().ceiling() == null || row.phase() == Phase.SMOKE))
                .forEach(row -> rows.put(List.of(row.model(), row.variant(), row.pointId()), row));
        var notes = new ArrayList<String>();
        if (run.state().simulated()) {
            notes.add(RunText.SIMULATED.strip());
        }
        if (rows.values().stream().anyMatch(row -> row.phase() == Phase.LOAD)) {
            notes.add(ServeFiles.WHOLE_RUN.formatted("`bench load`"));
        }
        var reader = new RunEntries(run);
        return new Side(
                rows.values().stream().map(reader::entry).toList(),
                notes,
                !run.state().finished());
    }

    private Entry entry(Row row) {
        String target = row.model() + "::" + row.variant();
        Setup setup = row.point().setup();
        return new Entry(
                target,
                setup.model(),
                row.isStandalone() ? null : setup,
                row.phase() == Phase.SMOKE || row.isStandalone() ? Set.of() : axes.getOrDefault(target, Set.of()),
                load(row),
                row.status() == Row.Status.FAILED ? requireNonNullElse(row.failure(), "failed") : null,
                figures(row),
                circumstances(row));
    }

    /** The two batch limits count even where the grid has one value of each. */
    private static Set<String> axes(Target target) {
        List<Map<String, String>> grid =
                target.setups().stream().map(Entry::settings).toList();
        return Stream.concat(
                        Stream.of(ServerArgs.MAX_NUM_SEQS, ServerArgs.MAX_BATCHED_TOKENS)
                                .map("--"::concat),
                        grid.stream()
                                .flatMap(settings -> settings.keySet().stream())
                                .distinct()
                                .filter(name -> grid.stream()
                                                .map(settings -> Optional.ofNullable(settings.get(name)))
                                                .distinct()
                                                .count()
                                        > 1))
                .collect(toSet());
    }

    private static Asked load(Row row) {
        Point point = row.point();
        if (row.phase() == Phase.SMOKE || row.phase().isProbe()) {
            return new Asked(row.phase().toString(), null, null, null, null, true);
        }
        Range input = point.workload().inputTokens();
        Range output = point.workload().outputTokens();
        Optional<Figures> figures = row.outcome().figures();
        return new Asked(
                point.needsServer() ? Asked.STEADY : row.phase().toString(),
                point.concurrency(),
                point.arrivals() == null ? null : point.arrivals().perSecond(),
                meanLength(
                        input,
                        figures.map(known -> (known.totalTokenThroughput()
                                        - known.outputThroughput().mean())
                                / known.requestThroughput())),
                meanLength(output, figures.map(known -> known.outputThroughput().mean() / known.requestThroughput())),
                input != null && output != null);
    }

    private static @Nullable Double meanLength(@Nullable Range asked, Optional<Double> measured) {
        return Optional.ofNullable(asked)
                .map(range -> (range.min() + range.max()) / 2.0)
                .or(() -> measured)
                .orElse(null);
    }

    private static Map<String, Estimate> figures(Row row) {
        var all = new LinkedHashMap<String, Estimate>();
        row.outcome().figures().filter(figures -> row.phase() != Phase.SMOKE).ifPresent(figures -> {
            // An open loop's throughput is its arrivals', unless the server falls behind, which its latency shows.
            if (row.point().arrivals() == null) {
                all.put(Side.THROUGHPUT, figures.outputThroughput());
            }
            Side.LATENCIES.forEach(column -> figures.latency(column)
                    .ifPresent(latency -> all.put(column, estimate(latency, figures.outputThroughput()))));
        });
        Optional.ofNullable(row.outcome().measurement()).map(Measurement::examination).stream()
                .flatMap(found -> found.timings().stream())
                .forEach(timing -> {
                    double[] speeds = timing.runs().stream()
                            .filter(sent -> !sent.cold())
                            .flatMap(sent -> Stream.ofNullable(sent.decodeTokensPerS()))
                            .mapToDouble(Double::doubleValue)
                            .toArray();
                    if (speeds.length > 0) {
                        all.put(
                                "decode_tokens_per_s of " + timing.prompt() + ", thinking " + timing.thinking(),
                                Estimate.of(speeds));
                    }
                });
        return all;
    }

    /** A percentile's own interval takes requests to be independent, so the doubt about the server's speed is added. */
    private static Estimate estimate(Latency latency, Estimate speed) {
        Summary.Bounds own = latency.interval();
        return new Estimate(
                latency.ms(),
                own == null || speed.halfWidth() == null
                        ? null
                        : Math.hypot((own.high() - own.low()) / 2, latency.ms() * speed.halfWidth() / speed.mean()),
                null);
    }

    private Map<String, String> circumstances(Row row) {
        Setup setup = row.point().setup();
        Workload workload = row.point().workload();
        var known = new LinkedHashMap<String, String>();
        row.facts().engine(setup).ifPresent(engine -> known.put("engine", engine.toString()));
        known.put("model", setup.model());
        row.facts().about(setup).revisions().forEach((repo, commit) -> known.put("commit of " + repo, commit));
        row.facts().about(row.point()).contents().forEach((file, content) -> known.put("content of " + file, content));
        if (!row.isStandalone()) {
            known.put("engine's source", setup.engine().label());
            known.put("GPU", row.facts().gpu(setup).orElse("none known"));
        }
        if (row.phase() != Phase.SMOKE && !row.phase().isProbe()) {
            known.put("prompts", requireNonNullElse(workload.file(), workload.prompts()) + " by " + workload.api());
            known.put("temperature", Objects.toString(workload.temperature(), "the model's"));
            known.put("prefix_tokens", Objects.toString(workload.prefixTokens(), "none"));
            known.put("extra_body", requireNonNullElse(workload.extraBody(), "none"));
        }
        Optional.ofNullable(run.state().run()).map(RunIdentity::machine).ifPresent(host -> {
            known.put("host", host.os() + ", " + host.arch() + ", " + Units.count(host.cpus(), "CPU"));
            known.put("bench", host.bench());
        });
        return known;
    }
}
