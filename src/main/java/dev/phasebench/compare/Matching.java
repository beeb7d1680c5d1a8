package dev.phasebench.compare;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;
import java.util.stream.Stream;

/** Which entries of two sides measure the same thing. */
record Matching(List<Pair> pairs, List<Entry> onlyOld, List<Entry> onlyNew) {
    record Pair(Entry before, Entry after) {
        String target() {
            return before.target().equals(after.target()) ? after.target() : before.target() + " -> " + after.target();
        }

        String label() {
            return (after.setup() == null && before.setup() != null ? before : after).label();
        }
    }

    /** Only entries of one kind and pace can match, which spares two large runs a look at every pair. */
    static Matching of(List<Entry> before, List<Entry> after) {
        BiPredicate<Entry, Entry> sameTarget = sameTarget(before, after);
        Function<Entry, List<Object>> pace = entry -> List.of(
                entry.load().kind(),
                entry.load().rate() != null
                        ? entry.load().rate()
                        : Optional.ofNullable(entry.load().concurrency()));
        Map<List<Object>, List<Entry>> byPace = before.stream().collect(groupingBy(pace));
        List<Pair> pairs = after.stream()
                .flatMap(later -> byPace.getOrDefault(pace.apply(later), List.of()).stream()
                        .filter(earlier -> sameTarget.test(earlier, later) && earlier.isLike(later))
                        .map(earlier -> new Pair(earlier, later)))
                .toList();
        return new Matching(
                pairs,
                unmatched(before, pairs.stream().map(Pair::before)),
                unmatched(after, pairs.stream().map(Pair::after)));
    }

    /**
     * By name. If the sides share no name, and one has a single target: by the model, or if each has one, whatever they
     * are.
     */
    private static BiPredicate<Entry, Entry> sameTarget(List<Entry> before, List<Entry> after) {
        Set<String> earlier = before.stream().map(Entry::target).collect(toSet());
        Set<String> later = after.stream().map(Entry::target).collect(toSet());
        if (!Collections.disjoint(earlier, later) || (earlier.size() > 1 && later.size() > 1)) {
            return (one, other) -> one.target().equals(other.target());
        }
        return (one, other) -> earlier.size() == later.size() || one.modelId().equals(other.modelId());
    }

    private static List<Entry> unmatched(List<Entry> all, Stream<Entry> matched) {
        Set<Entry> taken = Collections.newSetFromMap(new IdentityHashMap<>());
        matched.forEach(taken::add);
        return all.stream().filter(entry -> !taken.contains(entry)).toList();
    }
}
