package dev.phasebench.compare;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;

import dev.phasebench.result.Json;
import dev.phasebench.stats.Change;
import dev.phasebench.stats.Estimate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What changed between two sides. It is what {@code --json} prints, and docs/report.md describes it.
 *
 * @param overall each target's throughput across its points
 * @param conclusive whether any figure was compared, and NEW does not lack one for being unfinished
 * @param flips the points that failed on one side only
 */
public record Comparison(
        int formatVersion,
        List<String> notes,
        List<Difference> differences,
        int matched,
        boolean conclusive,
        List<Shift> overall,
        List<Shift> changes,
        List<Flip> flips,
        List<String> onlyInOld,
        List<String> onlyInNew) {
    private static final int MIN_POINTS_OVERALL = 3;

    /** What a change comes to. */
    public enum Verdict {
        BETTER,
        WORSE,
        WITHIN_NOISE,
        /** A side has no interval to judge by. */
        UNKNOWN;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** Of the engine, its arguments, the workload or the machine. */
    public record Difference(String what, String before, String after) {}

    /** One figure of one point. {@code before} and {@code after} are absent for a target as a whole. */
    public record Shift(
            String target,
            String point,
            String figure,
            @Nullable Double before,
            @Nullable Double after,
            Change change,
            Verdict verdict) {
        /** With no interval, only a throughput is steady enough to be taken at its word. */
        boolean isWorseThan(double share) {
            return loss(figure, change) > share
                    && (verdict == Verdict.WORSE || (verdict == Verdict.UNKNOWN && figure.equals(Side.THROUGHPUT)));
        }
    }

    /** Its verdict is worse if it fails now, and better if it did before. */
    public record Flip(String target, String point, Verdict verdict, String failure) {}

    public static Comparison of(Side before, Side after) {
        Matching matching = Matching.of(before.entries, after.entries);
        List<Matching.Pair> pairs = matching.pairs();
        Map<String, List<Matching.Pair>> byTarget =
                pairs.stream().collect(groupingBy(Matching.Pair::target, LinkedHashMap::new, Collectors.toList()));
        int comparisons =
                (int) pairs.stream().flatMap(Comparison::sharedFigures).count();
        List<Shift> changes = pairs.stream()
                .flatMap(pair -> sharedFigures(pair).map(figure -> shift(pair, figure, comparisons)))
                .toList();
        Function<List<Entry>, List<String>> names = entries -> entries.stream()
                .map(entry -> entry.target() + " " + entry.label())
                .toList();
        return new Comparison(
                Json.FORMAT_VERSION,
                Stream.concat(before.notes.stream(), after.notes.stream())
                        .distinct()
                        .toList(),
                pairs.stream().flatMap(Comparison::differences).distinct().toList(),
                pairs.size(),
                !changes.isEmpty() && !(after.unfinished && !matching.onlyOld().isEmpty()),
                byTarget.keySet().stream()
                        .flatMap(target -> overall(target, changes, byTarget.size()).stream())
                        .toList(),
                changes,
                pairs.stream().flatMap(pair -> flip(pair).stream()).toList(),
                names.apply(matching.onlyOld()),
                names.apply(matching.onlyNew()));
    }

    /** How many figures are worse by more than that share, and how many points fail that did not. */
    public long regressions(double share) {
        return Stream.concat(overall.stream(), changes.stream())
                        .filter(shift -> shift.isWorseThan(share))
                        .count()
                + flips.stream().filter(flip -> flip.verdict == Verdict.WORSE).count();
    }

    private static Stream<String> sharedFigures(Matching.Pair pair) {
        return pair.after().figures().keySet().stream()
                .filter(figure -> Stream.of(pair.before(), pair.after())
                        .allMatch(entry -> entry.failure() == null
                                && entry.figures()
                                                .getOrDefault(figure, Estimate.of(0))
                                                .mean()
                                        > 0));
    }

    private static Shift shift(Matching.Pair pair, String figure, int comparisons) {
        Estimate before = requireNonNull(pair.before().figures().get(figure));
        Estimate after = requireNonNull(pair.after().figures().get(figure));
        Change change = Change.of(before, after, comparisons);
        return new Shift(
                pair.target(), pair.label(), figure, before.mean(), after.mean(), change, verdict(figure, change));
    }

    /** A small loss everywhere hides in each point's noise, but not in their mean. */
    private static Optional<Shift> overall(String target, List<Shift> changes, int targets) {
        List<Change> own = changes.stream()
                .filter(shift -> shift.target.equals(target) && shift.figure.equals(Side.THROUGHPUT))
                .map(Shift::change)
                .toList();
        return Optional.of(own)
                .filter(some -> some.size() >= MIN_POINTS_OVERALL)
                .map(some -> Change.across(some, targets))
                .map(change -> new Shift(
                        target,
                        "all " + own.size() + " points",
                        Side.THROUGHPUT,
                        null,
                        null,
                        change,
                        verdict(Side.THROUGHPUT, change)));
    }

    private static Verdict verdict(String figure, Change change) {
        if (!change.beatsNoise()) {
            return change.interval() == null ? Verdict.UNKNOWN : Verdict.WITHIN_NOISE;
        }
        return loss(figure, change) > 0 ? Verdict.WORSE : Verdict.BETTER;
    }

    private static double loss(String figure, Change change) {
        return Side.LATENCIES.contains(figure) ? change.share() : -change.share();
    }

    private static Optional<Flip> flip(Matching.Pair pair) {
        String before = pair.before().failure();
        String after = pair.after().failure();
        return (before == null) == (after == null)
                ? Optional.empty()
                : Optional.of(new Flip(
                        pair.target(),
                        pair.label(),
                        after == null ? Verdict.BETTER : Verdict.WORSE,
                        after != null ? after : requireNonNull(before)));
    }

    /** What only one side tells is no difference. Smoke may run on any set-up of the grid. */
    private static Stream<Difference> differences(Matching.Pair pair) {
        Map<String, String> before = new TreeMap<>(pair.before().circumstances());
        Map<String, String> after = new TreeMap<>(pair.after().circumstances());
        before.keySet().retainAll(after.keySet());
        after.keySet().retainAll(before.keySet());
        if (pair.before().setup() != null
                && pair.after().setup() != null
                && !pair.after().load().kind().equals(Asked.SMOKE)) {
            Entry.settings(pair.before().setup())
                    .forEach((name, value) -> before.put(pair.target() + " " + name, value));
            Entry.settings(pair.after().setup()).forEach((name, value) -> after.put(pair.target() + " " + name, value));
        }
        return Stream.concat(before.keySet().stream(), after.keySet().stream())
                .map(what ->
                        new Difference(what, before.getOrDefault(what, "not set"), after.getOrDefault(what, "not set")))
                .filter(difference -> !difference.before.equals(difference.after));
    }
}
