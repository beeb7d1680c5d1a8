package dev.phasebench.phase;

import dev.phasebench.plan.Loads;
import dev.phasebench.plan.Model;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Target;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Results;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where one model stands.
 *
 * @param steps by phase, then by target. A target that failed smoke has no other step
 * @param winner the best of the variants whose curves are complete; provisional while {@link #unfinished()} has any
 * @param afterWinner at most how many points each phase that follows the winner will have, while there is no winner yet
 * @param exclusions why each variant that verify has ruled out may not win, by its name
 */
public record Standing(
        Model model,
        List<Step> steps,
        @Nullable Choice winner,
        Map<Phase, Integer> afterWinner,
        Map<String, String> exclusions) {
    static Standing of(Model model, List<Phase> phases, Results results, Scope scope) {
        var steps = new ArrayList<Step>();
        for (Target target : model.targets()) {
            steps.addAll(stepsOf(new Cells(target, model.loads(), results, scope), phases));
        }
        List<Step> curves =
                steps.stream().filter(step -> step.phase() == Phase.CURVE).toList();
        Map<String, String> exclusions = curves.isEmpty()
                ? Map.of()
                : Probes.exclusions(
                        steps.stream()
                                .filter(step -> step.phase() == Phase.VERIFY)
                                .flatMap(step -> step.cells().stream())
                                .toList(),
                        model.base().variant());
        Choice winner = Selection.best(
                        Choice.Kind.WINNER,
                        curves.stream()
                                .flatMap(step -> step.choices().stream())
                                .map(Choice::chosen)
                                .filter(best ->
                                        !exclusions.containsKey(best.target().variant()))
                                .toList(),
                        model.loads().slo())
                .orElse(null);
        var afterWinner = new EnumMap<Phase, Integer>(Phase.class);
        for (Phase phase : phases.stream().filter(Phase::followsWinner).toList()) {
            if (winner != null) {
                Cell best = winner.chosen();
                var cells = new Cells(best.target(), model.loads(), results, scope);
                List<Setup> setups = phase == Phase.CONTEXT
                        ? curves.stream()
                                .filter(step -> step.target().equals(best.target()))
                                .flatMap(step -> step.cells().stream())
                                .filter(cell -> cell.is(Outcome.State.OK))
                                .map(Cell::setup)
                                .toList()
                        : List.of(best.setup());
                steps.add(following(phase, cells, Shortlist.of(setups), best));
            } else {
                afterWinner.put(
                        phase,
                        curves.stream()
                                .filter(step -> step.left() > 0 && scope.includes(step.target()))
                                .flatMap(step -> step.target().setups().stream())
                                .mapToInt(setup -> size(phase, model.loads(), setup))
                                .max()
                                .orElse(0));
            }
        }
        steps.sort(Comparator.comparing(Step::phase));
        return new Standing(model, steps, winner, afterWinner, exclusions);
    }

    /** Takes a phase that follows the winner. {@code best} is absent in a plan that chooses none. */
    private static Step following(Phase phase, Cells cells, Shortlist shortlist, @Nullable Cell best) {
        return switch (phase) {
            case RATE ->
                Rates.of(cells, shortlist, best == null ? 0 : best.figures().requestThroughput());
            case CONTEXT -> Contexts.of(cells, shortlist, best == null ? null : best.setup());
            case SOAK -> Probes.of(phase, cells, shortlist);
            default -> Matrix.of(cells, shortlist);
        };
    }

    private static int size(Phase phase, Loads loads, Setup setup) {
        return switch (phase) {
            case RATE -> Rates.size(loads);
            case CONTEXT -> Contexts.size(loads);
            case SOAK -> 1;
            default -> Matrix.size(loads, setup);
        };
    }

    /** The steps that need no winner. A phase that the plan leaves out chooses nothing, so every set-up goes on. */
    private static List<Step> stepsOf(Cells cells, List<Phase> phases) {
        var steps = new ArrayList<Step>();
        Sweep sweep = phases.contains(Phase.SWEEP) ? Sweep.of(cells, phases.contains(Phase.CURVE)) : null;
        if (phases.contains(Phase.SMOKE)) {
            Step smoke =
                    Smoke.of(cells, sweep == null ? List.of() : sweep.step().screenings());
            steps.add(smoke);
            if (smoke.left() == 0 && smoke.count(Outcome.State.OK) == 0) {
                return steps;
            }
        }
        Shortlist shortlist = Shortlist.of(cells.target().setups());
        if (sweep != null) {
            steps.add(sweep.step());
            shortlist = sweep.kept();
        }
        Shortlist best = shortlist;
        for (Phase phase : phases) {
            if (phase == Phase.CURVE) {
                Step curve = Curve.of(cells, shortlist);
                steps.add(curve);
                best = new Shortlist(
                        curve.choices().stream()
                                .map(choice -> choice.chosen().setup())
                                .toList(),
                        cells.target().setups().subList(0, curve.left() > 0 ? 1 : 0));
            } else if (phase == Phase.VERIFY || phase == Phase.SINGLE) {
                steps.add(Probes.of(phase, cells, best));
            } else if (phase == Phase.OFFLINE) {
                steps.add(Offline.of(cells, shortlist));
            } else if (phase.followsWinner() && !phases.contains(Phase.CURVE)) {
                steps.add(following(phase, cells, shortlist, null));
            }
        }
        return steps;
    }

    public Stream<Cell> cells() {
        return steps.stream().flatMap(step -> step.cells().stream());
    }

    /** The base variant's best point, if another variant has won. */
    public Optional<Cell> baseline() {
        return choices().stream()
                .filter(choice -> choice.kind() == Choice.Kind.BEST)
                .map(Choice::chosen)
                .filter(best -> best.target().equals(model.base())
                        && winner != null
                        && !winner.chosen().target().equals(best.target()))
                .findFirst();
    }

    /** Kept set-ups, then best points, then the winner. */
    public List<Choice> choices() {
        return Stream.concat(steps.stream().flatMap(step -> step.choices().stream()), Stream.ofNullable(winner))
                .toList();
    }

    /** The variants that could still change the winner. */
    public List<Target> unfinished() {
        return steps.stream()
                .filter(step -> (step.phase() == Phase.CURVE || step.phase() == Phase.VERIFY)
                        && step.left() > 0
                        && !step.target().skip())
                .map(Step::target)
                .distinct()
                .toList();
    }

    /** Whether the winner could still change, because a variant is unfinished or the surroundings put points off. */
    public boolean isProvisional() {
        return !unfinished().isEmpty()
                || cells().anyMatch(cell -> Phase.MATRIX.buildsOn(cell.phase()) && cell.is(Outcome.State.BLOCKED));
    }

    /** How many points of a phase the scope has still to measure. */
    public int left(Phase phase, Scope scope) {
        int known = steps.stream()
                .filter(step -> step.phase() == phase && scope.includes(phase, step.target()))
                .mapToInt(Step::left)
                .sum();
        return known + (scope.phases().contains(phase) ? afterWinner.getOrDefault(phase, 0) : 0);
    }

    /** Whether the scope has nothing left to measure that could change the winner. */
    public boolean isDecided(Scope scope) {
        return unfinished().stream().noneMatch(scope::includes);
    }

    /** Whether points wait for a winner that is still open, and whose server may have to be launched again. */
    public boolean awaitsWinner(Scope scope) {
        return !isDecided(scope)
                && scope.phases().stream().anyMatch(phase -> phase.followsWinner() && left(phase, scope) > 0);
    }

    /** The cells that can be measured now, in the order in which to take them. */
    List<Cell> wanted(Scope scope) {
        // A matrix for a winner that may yet be beaten would be wasted.
        boolean winnerIsFinal = isDecided(scope);
        return steps.stream()
                .filter(step -> scope.includes(step.phase(), step.target()))
                .filter(step -> step.phase() == Phase.SMOKE || !awaitsSmoke(step.target()))
                .filter(step -> !step.phase().followsWinner() || winnerIsFinal)
                .sorted(Comparator.comparing(Step::phase).thenComparingDouble(step -> promise(step.target())))
                .flatMap(step -> step.cells().stream())
                .filter(cell -> cell.is(Outcome.State.PENDING))
                .toList();
    }

    /** The variant that starts best is measured last, so that the winner's launch may still be up for its matrix. */
    private double promise(Target target) {
        return steps.stream()
                .filter(step -> step.phase() == Phase.SWEEP && step.target().equals(target))
                .map(step -> step.cells().get(0))
                .filter(cell -> cell.is(Outcome.State.OK))
                .mapToDouble(cell -> cell.throughputPerGpu().mean())
                .sum();
    }

    /** Only if there is no winner. */
    public String whyNoWinner(List<Phase> phases) {
        if (cells().allMatch(cell -> cell.is(Outcome.State.SKIPPED))) {
            return cells().flatMap(cell -> cell.trouble().stream()).findFirst().orElse("nothing is planned");
        }
        if (!phases.contains(Phase.CURVE)) {
            return "the plan has no curve phase to choose one";
        }
        if (!exclusions.isEmpty() && unfinished().isEmpty()) {
            return "verify has ruled out " + String.join(", ", exclusions.keySet());
        }
        return !unfinished().isEmpty()
                ? "no curve has given a candidate yet"
                : new Objective(model.loads().slo())
                        .nearestMiss(cells().filter(cell -> cell.phase() == Phase.CURVE))
                        .orElse("no variant gave a curve");
    }

    private boolean awaitsSmoke(Target target) {
        return steps.stream()
                .anyMatch(step -> step.phase() == Phase.SMOKE && step.target().equals(target) && step.left() > 0);
    }
}
