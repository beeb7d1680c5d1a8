package dev.phasebench.report;

import static java.util.stream.Collectors.joining;

import dev.phasebench.phase.Campaign;
import dev.phasebench.phase.Choice;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.ServerArgs;
import dev.phasebench.plan.Target;
import dev.phasebench.result.Figures;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.Spending;
import dev.phasebench.result.Units;
import dev.phasebench.store.RunFolder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A run in words, for a terminal. */
public final class RunText {
    public static final String SIMULATED =
            "SIMULATED: figures from the simulated engine say nothing about any real GPU.\n";

    private final Campaign campaign;
    private final RunState state;
    private final Path folder;

    public RunText(Campaign campaign, RunState state, Path folder) {
        this.campaign = campaign;
        this.state = state;
        this.folder = folder;
    }

    /** What a run ends with. */
    public String summary() {
        return paragraphs(List.of(
                winners(),
                commands(),
                withoutWinner(),
                screenings(),
                ExaminationText.summary(campaign),
                LoadTable.of(campaign).lines(),
                contexts(campaign).lines(),
                failures(),
                bill(),
                totals()));
    }

    /** PASS or FAIL for each target. */
    public String smoke() {
        var table = new Table("TARGET", "SMOKE", "CAUSE");
        campaign.cells()
                .filter(cell -> cell.phase() == Phase.SMOKE)
                .forEach(cell -> table.add(
                        cell.target().label(),
                        cell.is(Outcome.State.OK) ? "PASS" : cell.failure().isPresent() ? "FAIL" : "not run",
                        cell.failure().map(failure -> failure.cause().label()).orElse("")));
        return paragraphs(List.of(table.lines(), failures()));
    }

    /** What is done, failed and left. */
    public String status() {
        var table = new Table("TARGET", "PHASE", "DONE", "FAILED", "SKIPPED", "LEFT");
        for (Target target : campaign.plan().targets()) {
            campaign.steps()
                    .filter(step -> step.target().equals(target))
                    .forEach(step -> table.add(
                            target.label() + (target.skip() ? " (skip)" : ""),
                            step.phase().toString(),
                            Integer.toString(step.count(Outcome.State.OK)),
                            Integer.toString(step.count(Outcome.State.FAILED)),
                            Integer.toString(step.count(Outcome.State.SKIPPED)),
                            Integer.toString(step.left() + step.count(Outcome.State.BLOCKED))));
        }
        String activity = Boolean.TRUE.equals(state.running())
                ? "running"
                : state.finished()
                        ? "finished"
                        : "not running; `" + new RunFolder(folder).resumeCommand() + "` goes on";
        return paragraphs(List.of(
                List.of(state.name() + ": " + activity),
                table.lines(),
                winners(),
                commands(),
                state.finished() ? withoutWinner() : List.of(),
                screenings(),
                ExaminationText.summary(campaign),
                LoadTable.of(campaign).lines(),
                contexts(campaign).lines(),
                failures(),
                bill(),
                totals()));
    }

    private List<String> winners() {
        var table = new Table("MODEL", "WINNER", "SET-UP", "CONC", "THROUGHPUT", "P99 LATENCY", "P99 TTFT");
        for (RunState.Winner winner : state.winners()) {
            Figures figures = winner.figures();
            table.add(
                    winner.model(),
                    winner.variant() + (winner.provisional() ? " (so far)" : ""),
                    winner.setup(),
                    Integer.toString(winner.concurrency()),
                    Units.tokenRate(figures.outputThroughput()),
                    Units.millis(figures.e2el().p99()),
                    Units.millis(figures.ttft().p99()));
        }
        return table.lines();
    }

    private List<String> commands() {
        var lines = new ArrayList<String>();
        for (RunState.Winner winner : state.winners()) {
            lines.add(winner.model() + "::" + winner.variant());
            lines.add("  " + winner.command());
            var reasons = new Reasons(state, winner);
            Optional.ofNullable(winner.gainOverBase())
                    .ifPresent(gain ->
                            lines.add("  throughput per GPU against the base variant's best: " + Units.change(gain)));
            reasons.ties().forEach((kind, rivals) -> lines.add("  tied as " + kind + " with: " + rivals));
            reasons.latencies().forEach(latency -> lines.add("  chosen on " + latency.describe()));
            reasons.of(Choice.Kind.RATE).ifPresent(rate -> lines.add("  rate: " + rate));
            reasons.caveats().forEach(caveat -> lines.add("  note: " + caveat));
            if (winner.costPerMillionTokens() != null) {
                lines.add("  cost: " + Units.money(winner.costPerMillionTokens()) + " for a million output tokens");
            }
            winner.warnings().forEach(warning -> lines.add("  warning: " + warning));
        }
        if (state.winners().stream().anyMatch(winner -> winner.launches() == 1)) {
            lines.add("Each ± is from one launch, and leaves out the variation between launches."
                    + " measure.launches takes that in.");
        }
        return lines;
    }

    private List<String> screenings() {
        return Stream.concat(Screened.table(state.screenings()).lines().stream(), Screened.notes(state.screenings()))
                .toList();
    }

    /** What the context phase has proven. */
    public static Table contexts(Campaign campaign) {
        var table = new Table("TARGET", "TP", "SEQS", "UTILIZATION", "PROVEN CONTEXT", "TTFT WHEN FULL");
        campaign.cells()
                .filter(cell -> cell.phase() == Phase.CONTEXT && cell.is(Outcome.State.OK))
                .forEach(cell -> table.add(
                        cell.target().label(),
                        Integer.toString(cell.setup().tensorParallel()),
                        Integer.toString(cell.setup().maxNumSeqs()),
                        cell.setup().args().value(ServerArgs.UTILIZATION).orElse("default"),
                        cell.context().map(String::valueOf).orElse(""),
                        Units.millis(cell.figures().ttft().median())));
        return table;
    }

    private List<String> bill() {
        Spending time = state.time();
        if (time.wallS() == 0) {
            return List.of();
        }
        return List.of("Time: " + Units.duration(time.wallS()) + " (download " + Units.duration(time.downloadS())
                + ", launch "
                + Units.duration(time.launchS()) + ", measuring " + Units.duration(time.measuringS()) + ", idle "
                + Units.duration(time.idleS()) + ")."
                + (state.cost() == null ? "" : " Cost: " + Units.money(state.cost()) + ".")
                + (state.secondsLeft() == 0
                        ? ""
                        : " About " + Units.duration((double) state.secondsLeft()) + " left."));
    }

    private List<String> withoutWinner() {
        var lines = new ArrayList<String>();
        for (RunState.NoWinner model : state.withoutWinner()) {
            lines.add(model.model() + " has no winner: " + model.reason() + ".");
            campaign.standings().stream()
                    .filter(standing -> standing.model().name().equals(model.model()))
                    .flatMap(standing -> standing.choices().stream())
                    .filter(choice -> choice.kind() == Choice.Kind.KEPT)
                    .map(Choice::chosen)
                    .forEach(cell -> lines.add(
                            "  kept " + cell.target().variant() + " " + SetupText.label(cell.target(), cell.setup())
                                    + ": " + Units.tokenRate(cell.figures().outputThroughput())));
        }
        return lines;
    }

    private List<String> failures() {
        var lines = new ArrayList<String>();
        state.failuresByLaunch().forEach(alike -> {
            RunState.Trouble first = alike.get(0);
            lines.add((first.blocked() ? "PUT OFF " : "FAILED ") + first.model() + "::" + first.variant() + " "
                    + first.setup() + " (" + first.phase() + ", " + Units.count(alike.size(), "point") + ")");
            lines.add("  " + first.failure().describe());
            lines.add("  Log: " + folder.resolve(first.log()));
        });
        if (state.failures().stream()
                .anyMatch(trouble ->
                        trouble.phase() != Phase.SMOKE && !trouble.cause().mayHavePassed())) {
            lines.add("To try failed points again as they are, add --retry-failed.");
        }
        return lines;
    }

    private List<String> totals() {
        return List.of(totals(campaign, state) + ". Results: " + folder.resolve(RunFolder.CSV) + ", "
                + folder.resolve(RunFolder.REPORT));
    }

    /** How many points are done, failed and left. */
    public static String totals(Campaign campaign, RunState state) {
        long done = campaign.cells().filter(cell -> cell.is(Outcome.State.OK)).count()
                + campaign.results().attempts().stream()
                        .filter(attempt ->
                                attempt.isStandalone() && attempt.failure().isEmpty())
                        .count();
        long blocked =
                state.failures().stream().filter(RunState.Trouble::blocked).count();
        long left = state.pointsLeft() + blocked;
        return Units.count(done, "point") + " done, " + (state.failures().size() - blocked) + " failed, "
                + (left == 0 ? "none" : "up to " + left) + " left";
    }

    private String paragraphs(List<List<String>> paragraphs) {
        String text = paragraphs.stream()
                .filter(lines -> !lines.isEmpty())
                .map(lines -> lines.stream().map(Units::oneLine).collect(joining("\n", "", "\n")))
                .collect(joining("\n"));
        return state.simulated() ? SIMULATED + "\n" + text : text;
    }
}
