package dev.phasebench.load;

import dev.phasebench.openai.ServerMetrics;
import dev.phasebench.plan.Precision;
import dev.phasebench.result.RequestRecord;
import dev.phasebench.result.ServerFigures;
import dev.phasebench.result.Stop;
import dev.phasebench.result.Trace;
import dev.phasebench.result.Units;
import dev.phasebench.result.Warning;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Checks that a point measured what it set out to. */
final class Doubts {
    private static final double MIN_SHARE_OF_CONCURRENCY = 0.95;

    private Doubts() {}

    static List<Warning> about(Load load, Trace trace, ServerFigures server, ServerMetrics atClose) {
        var warnings = new ArrayList<Warning>();
        List<RequestRecord> samples =
                trace.samples().stream().filter(RequestRecord::succeeded).toList();
        wrongLength(
                        Warning.Kind.WRONG_INPUT_LENGTH,
                        samples.stream().map(RequestRecord::promptTokens).filter(Objects::nonNull),
                        load.inputTokens())
                .ifPresent(warnings::add);
        wrongLength(
                        Warning.Kind.WRONG_OUTPUT_LENGTH,
                        samples.stream().map(RequestRecord::outputTokens),
                        load.outputTokens())
                .ifPresent(warnings::add);
        failures(trace)
                .map(detail -> new Warning(Warning.Kind.FAILED_REQUESTS, detail))
                .ifPresent(warnings::add);
        Double hitRate = server.prefixCacheHitRate();
        if (hitRate != null && hitRate > 0) {
            warnings.add(new Warning(
                    Warning.Kind.PREFIX_CACHE_HITS,
                    Units.percent(hitRate) + " of prompt tokens came from the cache, and none should"));
        }
        Long preemptions = server.preemptions();
        if (preemptions != null && preemptions > 0) {
            warnings.add(
                    new Warning(Warning.Kind.PREEMPTIONS, "the KV cache ran out " + Units.count(preemptions, "time")));
        }
        double open = SteadyState.meanOpenRequests(trace);
        if (open < MIN_SHARE_OF_CONCURRENCY * load.concurrency()) {
            warnings.add(new Warning(
                    Warning.Kind.CLIENT_LIMITED,
                    "only " + Units.number(open) + " of " + load.concurrency() + " requests were open on average"));
        }
        atClose.openRequests()
                .filter(count -> count > load.concurrency())
                .ifPresent(count -> warnings.add(new Warning(
                        Warning.Kind.OTHER_TRAFFIC,
                        "the server held " + Math.round(count) + " requests, and only " + load.concurrency()
                                + " were this point's")));
        return warnings;
    }

    static List<Warning> aboutStop(Load load, StoppingRule.Verdict verdict) {
        Precision precision = load.goal().measure().precision();
        var warnings = new ArrayList<Warning>();
        if (precision != null && verdict.stop() == Stop.TIME_UP) {
            warnings.add(new Warning(
                    Warning.Kind.NOT_CONVERGED,
                    "max_time ended it before the interval was within " + Units.percent(precision.share())));
        }
        if (precision != null && verdict.to() - verdict.from() < precision.minRequests()) {
            warnings.add(new Warning(
                    Warning.Kind.FEW_SAMPLES,
                    "max_time ended it at " + Units.count(verdict.to() - verdict.from(), "request")
                            + ", and its percentiles need " + precision.minRequests()));
        }
        return warnings;
    }

    /** How many requests failed, and the first one's error. */
    static Optional<String> failures(Trace trace) {
        List<RequestRecord> failed = trace.all().filter(RequestRecord::failed).toList();
        return failed.stream()
                .min(Comparator.comparingLong(RequestRecord::endedNanos))
                .map(first -> failed.size() + " of " + Units.count(trace.all().count(), "request")
                        + ", the first with \"" + first.error() + '"');
    }

    private static Optional<Warning> wrongLength(Warning.Kind kind, Stream<Integer> lengths, int asked) {
        var wrong = lengths.mapToInt(Integer::intValue)
                .filter(length -> length != asked)
                .summaryStatistics();
        if (wrong.getCount() == 0) {
            return Optional.empty();
        }
        return Optional.of(new Warning(
                kind,
                Units.count(wrong.getCount(), "request") + " had " + Math.round(wrong.getAverage())
                        + " tokens on average, not " + asked));
    }
}
