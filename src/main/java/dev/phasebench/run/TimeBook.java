package dev.phasebench.run;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.result.Measurement;
import dev.phasebench.result.Spending;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;

/** Keeps account of one invocation's wall time. Thread-safe. */
final class TimeBook {
    /** What time is spent on. A server is ready for longer than it is measured. */
    enum Use {
        DOWNLOAD,
        LAUNCH,
        READY
    }

    /** A stretch of time, which counts when it is closed. */
    interface Entry extends AutoCloseable {
        @Override
        void close();
    }

    private final Clock clock;
    private final ZonedDateTime start;
    private final Map<Use, Double> seconds = new EnumMap<>(Use.class);
    private double measuringS;

    TimeBook(Clock clock) {
        this.clock = clock;
        start = clock.now();
    }

    Entry enter(Use use) {
        ZonedDateTime from = clock.now();
        return () -> add(use, since(from));
    }

    synchronized void measured(Measurement measurement) {
        measuringS += requireNonNullElse(measurement.loadS(), 0.0);
    }

    /** Empty until something has been done that costs. */
    synchronized Optional<Spending> spending(int gpus) {
        double wall = since(start);
        double download = seconds.getOrDefault(Use.DOWNLOAD, 0.0);
        double launch = seconds.getOrDefault(Use.LAUNCH, 0.0);
        return seconds.isEmpty()
                ? Optional.empty()
                : Optional.of(new Spending(
                        download,
                        launch,
                        measuringS,
                        Math.max(0, wall - download - launch - measuringS),
                        Math.max(0, seconds.getOrDefault(Use.READY, 0.0) - measuringS),
                        wall * gpus));
    }

    private synchronized void add(Use use, double amount) {
        seconds.merge(use, amount, Double::sum);
    }

    private double since(ZonedDateTime from) {
        return Duration.between(from, clock.now()).toMillis() / 1000.0;
    }
}
