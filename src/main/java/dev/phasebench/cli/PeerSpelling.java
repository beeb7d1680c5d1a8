package dev.phasebench.cli;

import dev.phasebench.plan.Spelling;
import java.util.Map;
import java.util.Stack;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/** Reads flags as vLLM does, with underscores or dashes, and refuses by name those that we lack. */
final class PeerSpelling implements CommandLine.IParameterPreprocessor {
    @Override
    @SuppressWarnings("JdkObsolete") // picocli hands the arguments over in a Stack.
    public boolean preprocess(
            Stack<String> arguments,
            CommandSpec command,
            CommandLine.Model.@Nullable ArgSpec unused,
            Map<String, Object> info) {
        var known = new TreeSet<>(command.optionsMap().keySet());
        known.addAll(command.negatedOptionsMap().keySet());
        for (int i = arguments.size() - 1; i >= 0; i--) {
            String word = arguments.get(i);
            if (word.matches("(?s)--[A-Za-z][\\w.-]*(=.*)?")) {
                // The value stays out of the message, as it may be a key.
                String flag = word.split("=", 2)[0].replace('_', '-');
                if (!known.contains(flag)) {
                    throw new CommandLine.ParameterException(
                            command.commandLine(),
                            command.qualifiedName() + " does not have " + flag + "."
                                    + Spelling.nearest(flag, known, 2)
                                            .map(near -> " Did you mean " + near + "?")
                                            .orElse(" Leave it out."));
                }
                arguments.set(i, flag + word.substring(flag.length()));
            }
        }
        return false;
    }
}
