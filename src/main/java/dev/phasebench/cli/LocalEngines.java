package dev.phasebench.cli;

import dev.phasebench.engine.Engine;
import dev.phasebench.engine.Executables;
import dev.phasebench.engine.LocalEngine;
import dev.phasebench.engine.StopSignal;
import dev.phasebench.engine.Supervisor;
import dev.phasebench.engine.VirtualEnvs;
import dev.phasebench.plan.PlanDocument;
import dev.phasebench.result.Units;
import dev.phasebench.rig.Gpus;
import dev.phasebench.rig.Host;
import dev.phasebench.run.Run;
import dev.phasebench.workload.PromptFiles;
import java.util.ArrayList;
import java.util.Map;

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
        var simulator = new ArrayList<>(Host.javaCommand(Main.class));
        simulator.add("simulate");
        var executables = new Executables(
                document, environment, new VirtualEnvs(document, environment, supervisor, stop), simulator, install);
        run.enginesNeeded().forEach(setup -> executables.provide(setup, run.installLog(), run::say));
        return new LocalEngine(document, environment, gpus, executables, supervisor, files, stop);
    }
}
