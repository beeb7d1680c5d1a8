package dev.phasebench.run;

import static java.util.Objects.requireNonNullElse;

import dev.phasebench.load.Meter;
import dev.phasebench.result.Spending;
import java.time.Duration;
import java.time.ZonedDateTime;
import java.util.EnumMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Keeps account of one invocation's wall time. Thread-safe. */
final class TimeBook {
    /** What time is spent on. A server is ready for longer than it is measured. */
    enum Use {
        DOWNLOAD,
        LAUNCH,
        READY,
        MEASURING
    }

    /** A stretch of time, which counts when it is closed. */
    interface Entry extends AutoCloseable {
        @Override
        void close();
    }

    private final Clock clock;
    private final ZonedDateTime start;
    private final Map<Use, Double> seconds = new EnumMap<>(Use.class);
    private @Nullable Use openUse;
    private ZonedDateTime openedAt;

    TimeBook(Clock clock) {
        this.clock = clock;
        start = clock.now();
        openedAt = start;
    }

    /** One at a time. It counts while it is open, too. */
    synchronized Entry enter(Use use) {
        openUse = use;
        openedAt = clock.now();
        return () -> {
            synchronized (this) {
                bringUpToDate();
                openUse = null;
            }
        };
    }

    private void bringUpToDate() {
        if (openUse != null) {
            add(openUse, since(openedAt));
            openedAt = clock.now();
        }
    }

    /** Counts the load that the work puts on a server, or all its time if it is cut short. */
    Meter.Reading measuring(Supplier<Meter.Reading> work) {
        ZonedDateTime from = clock.now();
        try {
            Meter.Reading reading = work.get();
            add(Use.MEASURING, requireNonNullElse(reading.measurement().loadS(), 0.0));
            return reading;
        } catch (RuntimeException e) {
            add(Use.MEASURING, since(from));
            throw e;
        }
    }

    /** For work that was entered as a launch, and turns out to have measured for so long. */
    synchronized void creditMeasuring(double amount) {
        add(Use.LAUNCH, -amount);
        add(Use.MEASURING, amount);
    }

    /** Empty until something has been done that costs. */
    synchronized Optional<Spending> spending(int gpus) {
        bringUpToDate();
        double wall = since(start);
        double download = seconds.getOrDefault(Use.DOWNLOAD, 0.0);
        double measuringS = seconds.getOrDefault(Use.MEASURING, 0.0);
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
        return Duration.between(from, clock.now()).toNanos() / 1e9;
    }
}
