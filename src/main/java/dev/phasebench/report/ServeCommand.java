package dev.phasebench.report;

import dev.phasebench.plan.EngineSource;
import dev.phasebench.plan.ServerArgs;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Shell;
import dev.phasebench.plan.Target;
import dev.phasebench.result.Facts;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.stream.Stream;

/** The command with which a user would serve a set-up. */
final class ServeCommand {
    private ServeCommand() {}

    /**
     * One line for a POSIX shell.
     *
     * @param folder where the plan's relative paths start
     */
    static String of(Target target, Setup setup, Facts facts, String folder) {
        boolean ownCommand = setup.engine().kind() == EngineSource.Kind.COMMAND;
        var words = new ArrayList<>((ownCommand ? setup.engine() : EngineSource.DEFAULT).words());
        words.add(setup.model());
        words.addAll(withoutSimulatorFlags(facts.pin(setup)).words());
        words.addAll(target.options().servingArgs().words());
        var variables = new HashMap<>(setup.env());
        variables.putAll(target.options().env());
        boolean needsFolder = Stream.concat(
                                setup.references().stream().filter(facts.contents()::containsKey),
                                words.stream().filter(word -> word.startsWith("./") || word.startsWith("../")))
                        .anyMatch(ServeCommand::isRelative)
                || (words.get(0).contains("/") && isRelative(words.get(0)));
        return (needsFolder ? "cd " + Shell.word(folder) + " && " : "") + Shell.line(variables, words);
    }

    private static ServerArgs withoutSimulatorFlags(Setup setup) {
        var flags = new HashMap<>(setup.args().flags());
        flags.keySet()
                .removeIf(flag -> setup.engine().kind() == EngineSource.Kind.SIMULATED && flag.startsWith("sim-"));
        return new ServerArgs(flags);
    }

    private static boolean isRelative(String path) {
        return !path.startsWith("/") && !path.startsWith("${home}");
    }
}
