package dev.phasebench.run;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.engine.Commentary;
import dev.phasebench.engine.Engine;
import dev.phasebench.engine.LaunchException;
import dev.phasebench.engine.Server;
import dev.phasebench.load.Meter;
import dev.phasebench.phase.Campaign;
import dev.phasebench.phase.Cell;
import dev.phasebench.plan.Setup;
import dev.phasebench.report.SetupText;
import dev.phasebench.report.TimeLeft;
import dev.phasebench.result.Attempt;
import dev.phasebench.result.Cause;
import dev.phasebench.result.Failure;
import dev.phasebench.result.Launch;
import dev.phasebench.result.Measurement;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.PointIds;
import dev.phasebench.result.SurroundingsException;
import dev.phasebench.result.Trace;
import dev.phasebench.result.Units;
import dev.phasebench.store.RunFolder;
import dev.phasebench.store.Store;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Launches a server for the first point that is wanted, measures all that it can serve, and goes on to the next. */
final class Runner {
    private static final Duration FIRST_BACK_OFF = Duration.ofSeconds(20);
    private static final int BACK_OFF_FACTOR = 3;

    private final Engine engine;
    private final Weights weights;
    private final Ledger ledger;
    private final TimeBook time;
    private final FactCheck factCheck;
    private final Store store;
    private final Narrator narrator;
    private final Clock clock;
    private final AttemptIds ids;
    private Duration backOff = FIRST_BACK_OFF;

    Runner(
            Engine engine,
            Weights weights,
            Ledger ledger,
            FactCheck factCheck,
            Store store,
            Narrator narrator,
            Clock clock) {
        this.engine = engine;
        this.weights = weights;
        this.ledger = ledger;
        this.factCheck = factCheck;
        this.store = store;
        this.narrator = narrator;
        this.clock = clock;
        time = ledger.time();
        ids = new AttemptIds(clock, ledger.campaign().results().attempts());
    }

    /** Measures all that is wanted of the next model, and returns whether there was one. */
    boolean finishModel(RunListener listener) {
        Optional<Cell> first = next();
        Optional<String> model = first.map(cell -> cell.target().model());
        for (Optional<Cell> next = first;
                next.isPresent() && next.get().target().model().equals(model.orElseThrow());
                next = next()) {
            checkpoint();
            if (next.get().is(Outcome.State.PENDING) && !next.get().point().needsServer()) {
                runOffline(next.get());
            } else {
                serve(next.get(), listener);
            }
        }
        return model.isPresent();
    }

    private Optional<Cell> next() {
        return ledger.campaign().wanted().stream().findFirst().or(factCheck::unconfirmed);
    }

    /** Between points, nothing is lost by stopping. */
    private void checkpoint() {
        clock.sleep(Duration.ZERO);
        store.checkWritable();
    }

    private void serve(Cell first, RunListener listener) {
        Commentary say = narrator.about(this, first, ledger.campaign(), "");
        String logPath = RunFolder.logPath(first.phase(), first.target(), ids.next());
        Instant startedAt = clock.now().toInstant();
        try (Server server = launch(first, new Engine.Log(logPath, line -> store.log(logPath, line)), say);
                var ready = time.enter(TimeBook.Use.READY)) {
            say.accept(describe(server));
            backOff = FIRST_BACK_OFF;
            factCheck.confirm(first.setup(), server.facts());
            // Even a server that has died at once gets its first point, or nothing would count its deaths.
            Optional<Cell> next = wantedOn(first.setup(), server);
            while (next.isPresent()) {
                checkpoint();
                measure(server, next.get(), listener);
                next = wantedOn(first.setup(), server).filter(cell -> server.isUsable());
            }
        } catch (LaunchException e) {
            // A shutdown signals the server and us together, and that is no failure of the launch.
            clock.sleep(Duration.ZERO);
            if (!first.is(Outcome.State.PENDING)) {
                throw new SurroundingsException(
                        "the engine did not start, so its version is unknown. " + e.getMessage() + " Log: "
                                + store.folder().root().resolve(logPath),
                        e);
            }
            factCheck.checkRefusal(first.setup(), e, store.folder().root().resolve(logPath));
            boolean willRetry = record(
                    first, e.launch(), startedAt, Meter.Reading.of(e.failure()), result -> say.accept("-> " + result));
            waitOut(e.failure().cause(), willRetry, say);
        }
    }

    private void runOffline(Cell cell) {
        Commentary about = narrator.about(this, cell, ledger.campaign(), "");
        Commentary say = text -> about.accept(Narrator.load(cell) + " " + text);
        String logPath = RunFolder.logPath(cell.phase(), cell.target(), ids.next());
        var log = new Engine.Log(logPath, line -> store.log(logPath, line));
        Instant startedAt = clock.now().toInstant();
        Engine.Batch batch;
        try (var launching = startLaunch(cell, log, about)) {
            batch = engine.runOffline(
                    cell.point(),
                    ledger.facts().pin(cell.setup()),
                    weights.options(cell.target(), cell.setup()),
                    log,
                    say);
        } catch (LaunchException e) {
            batch = new Engine.Batch(e.launch(), null, Measurement.of(e.failure()));
        }
        Measurement measurement = batch.measurement();
        time.creditMeasuring(requireNonNullElse(measurement.loadS(), 0.0));
        Optional<Failure> failure = Optional.ofNullable(measurement.failure());
        // As with a launch, a shutdown is no failure of the point.
        failure.ifPresent(unused -> clock.sleep(Duration.ZERO));
        Optional.ofNullable(batch.facts()).ifPresent(facts -> factCheck.confirm(cell.setup(), facts));
        boolean willRetry = record(
                cell,
                batch.launch(),
                startedAt,
                new Meter.Reading(measurement, Trace.EMPTY),
                result -> say.accept("-> " + result));
        failure.ifPresent(known -> waitOut(known.cause(), willRetry, say));
    }

    private Server launch(Cell cell, Engine.Log log, Commentary say) throws LaunchException {
        try (var launching = startLaunch(cell, log, say)) {
            return engine.launch(
                    ledger.facts().pin(cell.setup()), weights.options(cell.target(), cell.setup()), log, say);
        }
    }

    /** Gets the weights, and then counts the time as a launch's. */
    private TimeBook.Entry startLaunch(Cell cell, Engine.Log log, Commentary say) throws LaunchException {
        Optional<Failure> noWeights = weights.provide(cell.target(), cell.setup());
        if (noWeights.isPresent()) {
            log.lines().accept(noWeights.get().describe());
            throw new LaunchException(Launch.failed(List.of(), log.path(), 0), noWeights.get());
        }
        say.accept("launching " + SetupText.label(cell.target(), cell.setup()));
        return time.enter(TimeBook.Use.LAUNCH);
    }

    /** Targets of other names may have the very same set-up. */
    private Optional<Cell> wantedOn(Setup setup, Server server) {
        PointIds names = ledger.campaign().results().ids();
        return ledger.campaign().wanted().stream()
                .filter(cell -> cell.point().needsServer()
                        && names.of(cell.setup()).equals(names.of(setup))
                        && !cell.outcome().isDoneWith(server.launch()))
                .findFirst();
    }

    private void measure(Server server, Cell cell, RunListener listener) {
        Commentary about = narrator.about(this, cell, ledger.campaign(), "");
        Commentary say = text -> about.accept(Narrator.load(cell) + " " + text);
        Instant startedAt = clock.now().toInstant();
        listener.measuring(true);
        Meter.Reading reading = time.measuring(() -> server.measure(cell.point(), cell.goal(), say));
        listener.measuring(false);
        record(cell, server.launch(), startedAt, reading, result -> say.accept("-> " + result));
    }

    /** Stores an attempt before telling of it, and returns whether its point is still wanted. */
    private boolean record(Cell cell, Launch launch, Instant startedAt, Meter.Reading reading, Consumer<String> say) {
        Campaign before = ledger.campaign();
        PointIds names = before.results().ids();
        var attempt = new Attempt(
                ids.next(),
                names.of(cell.point()),
                names.of(cell.setup()),
                cell.phase(),
                cell.target().model(),
                cell.target().variant(),
                cell.point(),
                cell.goal().measure(),
                ledger.facts().about(cell.point()),
                launch,
                startedAt,
                reading.measurement());
        ledger.add(attempt, reading.trace());
        boolean wanted = ledger.campaign().wanted().stream()
                .anyMatch(other -> other.point().equals(cell.point()));
        Duration left = TimeLeft.of(ledger.campaign());
        say.accept(narrator.result(attempt, wanted)
                + (left.isZero() || attempt.failure().isPresent() ? "" : "; about " + Units.duration(left) + " left"));
        narrator.choices(before, ledger.campaign());
        return wanted;
    }

    /**
     * An outage or another program's hold on the GPU takes time to pass. A taken port does not: each try has its own.
     */
    private void waitOut(Cause cause, boolean willRetry, Consumer<String> say) {
        if (willRetry && cause.liesInSurroundings() && cause != Cause.PORT_TAKEN) {
            say.accept("waiting " + Units.duration(backOff));
            clock.sleep(backOff);
            backOff = backOff.multipliedBy(BACK_OFF_FACTOR);
        } else if (!willRetry) {
            backOff = FIRST_BACK_OFF;
        }
    }

    private static String describe(Server server) {
        Launch launch = server.launch();
        return "ready after " + Units.duration(launch.startupS()) + ": "
                + server.facts()
                + (launch.kvCacheTokens() == null ? "" : ", KV cache of " + launch.kvCacheTokens() + " tokens");
    }
}
