package dev.phasebench.report;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import dev.phasebench.phase.Choice;
import dev.phasebench.result.Latency;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** What stands behind a winner, in words. */
public record Reasons(RunState state, RunState.Winner winner) {
    /** Its set-up's place in the sweep, its point on the curve, its win, and its rate. */
    private Stream<RunState.Decision> choices() {
        return state.choices().stream()
                .filter(choice -> choice.model().equals(winner.model())
                        && choice.variant().equals(winner.variant()))
                .filter(choice -> choice.kind() != Choice.Kind.CONTEXT)
                .filter(choice -> choice.kind() != Choice.Kind.KEPT
                        || chosen(choice)
                                .anyMatch(candidate -> candidate.setup().equals(winner.setup())));
    }

    /** What it could not be told from, by the kind of choice. */
    public Map<Choice.Kind, String> ties() {
        return choices()
                .filter(RunState.Decision::tie)
                .collect(toMap(
                        RunState.Decision::kind, Reasons::rivals, (one, other) -> one + ", " + other, TreeMap::new));
    }

    public Optional<String> of(Choice.Kind kind) {
        return choices()
                .filter(choice -> choice.kind() == kind)
                .map(RunState.Decision::reason)
                .findFirst();
    }

    public List<String> caveats() {
        return choices().flatMap(choice -> choice.caveats().stream()).distinct().toList();
    }

    List<Latency> latencies() {
        return choices()
                .flatMap(Reasons::chosen)
                .flatMap(candidate -> candidate.latencies().stream())
                .distinct()
                .toList();
    }

    private static Stream<RunState.Candidate> chosen(RunState.Decision choice) {
        return choice.candidates().stream()
                .filter(candidate -> candidate.pointId().equals(choice.pointId()));
    }

    private static String rivals(RunState.Decision choice) {
        return choice.candidates().stream()
                .filter(candidate -> candidate.tied() && !candidate.pointId().equals(choice.pointId()))
                .map(candidate -> switch (choice.kind()) {
                    case KEPT -> candidate.setup();
                    case BEST -> candidate.setup() + " conc=" + candidate.concurrency();
                    case WINNER, RATE, CONTEXT -> candidate.variant();
                })
                .collect(joining(", "));
    }
}
