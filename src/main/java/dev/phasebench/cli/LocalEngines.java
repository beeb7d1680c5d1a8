package dev.phasebench.cli;

import dev.phasebench.engine.Engine;
import dev.phasebench.engine.Errands;
import dev.phasebench.engine.Executables;
import dev.phasebench.engine.LocalEngine;
import dev.phasebench.engine.Starter;
import dev.phasebench.engine.StopSignal;
import dev.phasebench.engine.Supervisor;
import dev.phasebench.hub.HubSettings;
import dev.phasebench.plan.EngineSource;
import dev.phasebench.plan.Plan;
import dev.phasebench.plan.PlanDocument;
import dev.phasebench.plan.Setup;
import dev.phasebench.result.Units;
import dev.phasebench.rig.Gpus;
import dev.phasebench.rig.Host;
import dev.phasebench.run.Run;
import dev.phasebench.workload.PromptFiles;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Wires up the engine that launches servers on this machine. */
final class LocalEngines {
    private LocalEngines() {}

    /** Clears away what a crash left, and finds or installs every program that the run will need. */
    static Engine provide(
            Run run,
            PlanDocument document,
            Gpus gpus,
            PromptFiles files,
            boolean install,
            StopSignal stop,
            Map<String, String> environment) {
        var supervisor = new Supervisor(run.processMark(), document.secrets(), environment);
        int leftovers = supervisor.endLeftovers();
        if (leftovers > 0) {
            run.say("ended what was left of this run's last server: " + Units.count(leftovers, "process"));
        }
        return new LocalEngine(
                starter(
                        new Errands(document, environment, supervisor, stop),
                        gpus,
                        install,
                        run.enginesNeeded(),
                        run.installLog(),
                        run::say),
                files,
                stop);
    }

    /** Finds, installs or pulls the engines of these set-ups. */
    static Starter starter(
            Errands errands, Gpus gpus, boolean install, List<Setup> setups, Engine.Log log, Consumer<String> say) {
        var simulator = new ArrayList<>(Host.javaCommand(Main.class));
        simulator.add("simulate");
        var executables = new Executables(errands, simulator, install);
        if (gpus.ids().isEmpty()
                && setups.stream().anyMatch(setup -> setup.engine().image() != null)) {
            say.accept("warning: no GPU is visible here, so the container gets none. `bench doctor` may say why");
        }
        setups.forEach(setup -> executables.provide(setup, log, say));
        return new Starter(
                errands.document(),
                errands.environment(),
                gpus,
                executables,
                errands.supervisor(),
                new HubSettings(errands.environment()).cache());
    }

    /** None are asked for on behalf of the simulator. */
    static Gpus gpus(Plan plan, Map<String, String> environment) {
        boolean allSimulated = plan.targets().stream()
                .flatMap(target -> target.setups().stream())
                .allMatch(setup -> setup.engine().kind() == EngineSource.Kind.SIMULATED);
        return allSimulated ? Gpus.UNKNOWN : Gpus.detect(plan.gpus(), environment);
    }
}
