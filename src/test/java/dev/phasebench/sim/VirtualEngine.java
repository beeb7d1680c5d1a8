package dev.phasebench.sim;

import dev.phasebench.engine.Engine;
import dev.phasebench.engine.LaunchException;
import dev.phasebench.engine.Server;
import dev.phasebench.load.Load;
import dev.phasebench.load.Meter;
import dev.phasebench.plan.LaunchOptions;
import dev.phasebench.plan.Measure;
import dev.phasebench.plan.Setup;
import dev.phasebench.result.Cause;
import dev.phasebench.result.EngineFacts;
import dev.phasebench.result.Failure;
import dev.phasebench.result.Launch;
import dev.phasebench.result.Point;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/** The simulated engine in virtual time, with faults on demand. */
public final class VirtualEngine implements Engine {
    private static final Duration STARTUP = Duration.ofSeconds(155);

    public final VirtualClock clock = new VirtualClock();
    public final List<Setup> launches = new ArrayList<>();
    public final List<Point> measured = new ArrayList<>();
    public String version = "1";
    public boolean simulated = true;
    public double noise;
    /** Those of the last launch. */
    public LaunchOptions options;

    public long seed;
    public int serversUp;

    /** Why a launch fails; null if it does not. */
    public Function<Setup, Cause> launchFault = setup -> null;

    /** Whether a point kills its server. */
    public Predicate<Point> kills = point -> false;

    @Override
    public Server launch(Setup setup, LaunchOptions options, Log log, Consumer<String> status) throws LaunchException {
        launches.add(setup);
        this.options = options;
        log.lines().accept("loading");
        clock.sleep(STARTUP);
        Cause fault = launchFault.apply(setup);
        var launch = new Launch(setup.args().words(), log.path(), fault == null, STARTUP.toSeconds(), null);
        if (fault != null) {
            throw new LaunchException(launch, new Failure(fault, "evidence", "Fix."));
        }
        serversUp++;
        return new VirtualServer(launch, options);
    }

    private final class VirtualServer implements Server {
        private final Launch launch;
        private final LaunchOptions options;
        private boolean alive = true;

        VirtualServer(Launch launch, LaunchOptions options) {
            this.launch = launch;
            this.options = options;
        }

        @Override
        public EngineFacts facts() {
            return new EngineFacts(version, simulated);
        }

        @Override
        public Launch launch() {
            return launch;
        }

        @Override
        public Meter.Reading measure(Point point, Measure measure, Consumer<String> status) {
            measured.add(point);
            alive = !kills.test(point);
            var traffic = new VirtualTraffic(
                    point.setup().args(),
                    VirtualTraffic.knobs(noise, seed + measured.size()),
                    point.workload().inputTokens(),
                    clock);
            return Meter.measure(
                    traffic, Load.of(point, measure, options.stallTimeout()), List.of(), (sampled, wanted) -> {
                        clock.stop.check();
                        return alive;
                    });
        }

        @Override
        public boolean isUsable() {
            return alive;
        }

        @Override
        public void close() {
            serversUp--;
        }
    }
}
