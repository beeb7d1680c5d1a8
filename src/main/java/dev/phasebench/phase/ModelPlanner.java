package dev.phasebench.phase;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.phasebench.plan.Loads;
import dev.phasebench.plan.Measure;
import dev.phasebench.plan.Model;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Target;
import dev.phasebench.result.Arrivals;
import dev.phasebench.result.Attempt;
import dev.phasebench.result.Cause;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Results;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Works out where one model stands: the points that each phase wants, and the choices that the results allow. */
final class ModelPlanner {
    /** A load that breaks this many set-ups in turn probably breaks them all, and each try costs two launches. */
    private static final int MAX_REPLACEMENTS = 3;

    private final Model model;
    private final List<Phase> phases;
    private final Results results;
    private final Scope scope;

    /** The points at which a server failed under load, as far as they have been found. */
    private final List<Cell> loadFailures = new ArrayList<>();

    /** Those of candidates that are no longer the winner, which this invocation is to try again. */
    private final List<Cell> retries = new ArrayList<>();

    /** The set-ups of the load failures. None can be a best point or the winner. */
    private final Set<Setup> unstable = new HashSet<>();

    /** The unstable set-ups in whose place the sweep keeps another, which costs a launch and a curve. */
    private final Set<Setup> replaced = new HashSet<>();

    private ModelPlanner(Model model, List<Phase> phases, Results results, Scope scope) {
        this.model = model;
        this.phases = phases;
        this.results = results;
        this.scope = scope;
    }

    /**
     * A failure may show only in a phase that follows the winner. So the winner is chosen, its points are looked at,
     * and if it failed, the choice is made again without it. Each round rules out a further set-up, so this ends.
     */
    static Standing plan(Model model, List<Phase> phases, Results results, Scope scope) {
        var planner = new ModelPlanner(model, phases, results, scope);
        Standing first = planner.standing();
        Standing standing = first;
        while (phases.contains(Phase.CURVE)
                && (planner.ruleOutFailuresIn(standing) || planner.ruleOutFormerWinners(standing))) {
            standing = planner.standing();
        }
        boolean noneIsStable =
                standing.eligible().isEmpty() && standing.unfinished().isEmpty();
        return (noneIsStable ? first : standing)
                .withLoadFailures(planner.loadFailures)
                .including(planner.retries);
    }

    /** Returns whether anything new was ruled out. */
    private boolean ruleOutFailuresIn(Standing standing) {
        boolean changed = ruleOut(standing.cells(), standing);
        if (standing.unfinished().isEmpty() && replaced.size() < MAX_REPLACEMENTS) {
            // Only a failure that bears on the answer is worth more measuring.
            Choice winner = standing.winner();
            Stream<Cell> inTheWay = winner == null
                    ? standing.cells().filter(cell -> cell.phase() == Phase.CURVE)
                    : Stream.of(winner.chosen()).filter(Cell::mayBeFollowedUp);
            Optional<Setup> next = inTheWay.map(Cell::setup)
                    .filter(setup -> unstable.contains(setup) && !replaced.contains(setup))
                    .findFirst();
            next.ifPresent(replaced::add);
            changed |= next.isPresent();
        }
        return changed;
    }

    /** A set-up that failed while it was the winner stays ruled out when another has overtaken it. */
    private boolean ruleOutFormerWinners(Standing standing) {
        List<Cell> stored = standing.eligible().stream()
                .collect(toMap(Cell::setup, Cell::target, (one, other) -> one, LinkedHashMap::new))
                .entrySet()
                .stream()
                .filter(candidate ->
                        results.attemptsOn(candidate.getKey()).stream().anyMatch(Attempt::isBad))
                .flatMap(candidate -> storedFailures(candidate.getValue(), candidate.getKey()))
                .map(failed -> cells(failed.target())
                        .of(failed.phase(), failed.point(), failed.goal().measure()))
                .toList();
        stored.stream().filter(cell -> cell.is(Outcome.State.PENDING)).forEach(retries::add);
        return ruleOut(stored.stream(), standing);
    }

    /** At the loads that the plan puts on a chosen set-up. One that the plan has dropped could never be retried. */
    private Stream<Cell> storedFailures(Target target, Setup setup) {
        var cells = new Cells(target, model.loads(), results, Scope.VIEW);
        Shortlist alone = Shortlist.of(List.of(setup));
        return phases.stream()
                .flatMap(phase -> switch (phase) {
                    case MATRIX -> Matrix.of(cells, alone).cells().stream();
                    case RATE -> Rates.stored(cells, setup).cells().stream();
                    case SINGLE, SOAK -> Probes.of(phase, cells, alone).cells().stream();
                    default -> Stream.<Cell>empty();
                })
                .filter(Cell::failedUnderLoad);
    }

    private boolean ruleOut(Stream<Cell> cells, Standing standing) {
        List<Cell> found = cells.filter(cell ->
                        cell.failedUnderLoad() && !unstable.contains(cell.setup()) && !wasFlooded(cell, standing))
                .toList();
        loadFailures.addAll(found);
        return unstable.addAll(found.stream().map(Cell::setup).toList());
    }

    /** The rate search overloads the server on purpose, and requests may then time out in its queue. */
    private static boolean wasFlooded(Cell cell, Standing standing) {
        Arrivals arrivals = cell.point().arrivals();
        return arrivals != null
                && cell.failure().orElseThrow().cause() == Cause.REQUESTS_FAILED
                && standing.eligible().stream()
                        .filter(point -> point.setup().equals(cell.setup()))
                        .allMatch(point -> point.figures().requestThroughput() < arrivals.perSecond());
    }

    private Standing standing() {
        var steps = new ArrayList<Step>();
        model.targets().forEach(target -> steps.addAll(stepsBeforeWinner(cells(target))));
        Standing chosen = Standing.choosing(model, steps, unstable);
        Ranking ranking = chosen.ranking();
        var afterWinner = new EnumMap<Phase, Integer>(Phase.class);
        for (Phase phase : phases.stream().filter(Phase::followsWinner).toList()) {
            if (ranking == null) {
                afterWinner.put(phase, mostPointsAfterWinner(phase, chosen));
            } else {
                steps.add(afterWinner(phase, ranking));
            }
        }
        if (ranking != null && chosen.unfinished().isEmpty()) {
            List<Cell> close = TieBreak.cells(ranking, model.loads());
            steps.replaceAll(step -> step.phase() == Phase.CURVE ? withTieBreak(step, close) : step);
        }
        return chosen.withSteps(steps, afterWinner);
    }

    /** The close points are wanted again. The step's choice stands meanwhile, so the winner is only provisional. */
    private Step withTieBreak(Step curve, List<Cell> close) {
        Measure measure = model.loads().measure().forTieBreak();
        var all = new ArrayList<Cell>();
        for (Cell cell : curve.cells()) {
            Cell again = close.contains(cell) ? cells(curve.target()).of(Phase.CURVE, cell.point(), measure) : cell;
            all.add(again.is(Outcome.State.PENDING) ? again : cell);
        }
        return curve.withCells(all);
    }

    /** A phase that the plan leaves out chooses nothing, so every set-up goes on to the next. */
    private List<Step> stepsBeforeWinner(Cells cells) {
        var steps = new ArrayList<Step>();
        Sweep sweep = phases.contains(Phase.SWEEP) ? Sweep.of(cells, phases.contains(Phase.CURVE), replaced) : null;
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
                Step curve = Curve.of(cells, shortlist, unstable);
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

    private Step afterWinner(Phase phase, Ranking ranking) {
        Cell winner = ranking.winner().chosen();
        List<Setup> setups = phase == Phase.CONTEXT
                ? ranking.curve().points().stream().map(Cell::setup).toList()
                : List.of(winner.setup());
        // Stored rate searches began at the best point, so they go on from there while the set-up is the same.
        Cell best = requireNonNull(ranking.curve().best());
        return following(
                phase,
                cells(winner.target()),
                Shortlist.of(setups),
                best.setup().equals(winner.setup()) ? best : winner);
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

    private int mostPointsAfterWinner(Phase phase, Standing standing) {
        Loads loads = model.loads();
        return standing.steps().stream()
                .filter(step -> step.phase() == Phase.CURVE && step.left() > 0 && scope.includes(step.target()))
                .flatMap(step -> step.target().setups().stream())
                .mapToInt(setup -> switch (phase) {
                    case RATE -> Rates.size(loads);
                    case CONTEXT -> Contexts.size(loads);
                    case SOAK -> 1;
                    default -> Matrix.size(loads, setup);
                })
                .max()
                .orElse(0);
    }

    private Cells cells(Target target) {
        return new Cells(target, model.loads(), results, scope);
    }
}
