package dev.phasebench.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.phasebench.plan.PlanException;
import dev.phasebench.plan.Secrets;
import dev.phasebench.result.SurroundingsException;
import dev.phasebench.result.Units;
import dev.phasebench.rig.Host;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.InvalidPathException;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** The {@code bench} command. */
@Command(
        name = "bench",
        description = "Finds the best way to serve a model with vLLM.",
        mixinStandardHelpOptions = true,
        scope = CommandLine.ScopeType.INHERIT,
        versionProvider = Main.Version.class,
        usageHelpAutoWidth = true,
        sortOptions = false,
        sortSynopsis = false,
        subcommands = {
            OrchestrateCommand.class,
            InitCommand.class,
            StatusCommand.class,
            StopCommand.class,
            PushCommand.class,
            PullCommand.class,
            LoadCommand.class,
            ServeCommand.class,
            DoctorCommand.class,
            FitCommand.class,
            SimulateCommand.class,
            CompletionCommand.class
        })
public final class Main {
    private Main() {}

    public static void main(String[] args) {
        // Rented machines often have no locale, and Java 17 would then print question marks.
        var out = new PrintWriter(new FileOutputStream(FileDescriptor.out), true, UTF_8);
        var err = new PrintWriter(new FileOutputStream(FileDescriptor.err), true, UTF_8);
        int status = run(args, out, err);
        out.flush();
        err.flush();
        System.exit(status);
    }

    static int run(String[] args, PrintWriter out, PrintWriter err) {
        return new CommandLine(new Main())
                .setOut(out)
                .setErr(err)
                .setExpandAtFiles(false)
                .setPosixClusteredShortOptionsAllowed(false)
                .setParameterExceptionHandler((e, given) -> badOptions(e, err))
                .setExecutionExceptionHandler((e, command, parsed) -> failure(e, err))
                .execute(args);
    }

    private static int badOptions(CommandLine.ParameterException e, PrintWriter err) {
        CommandLine command = e.getCommandLine();
        if (command.getParent() == null
                && e.getMessage() != null
                && e.getMessage().startsWith("Missing required subcommand")) {
            command.usage(err);
            return Exit.BAD_INPUT;
        }
        print(String.valueOf((e.getCause() instanceof PlanException refusal ? refusal : e).getMessage()), err);
        CommandLine.UnmatchedArgumentException.printSuggestions(e, err);
        err.println("`" + command.getCommandSpec().qualifiedName() + " --help` lists the options.");
        return Exit.BAD_INPUT;
    }

    private static int failure(Exception e, PrintWriter err) {
        if (e instanceof PlanException || e instanceof SurroundingsException) {
            print(String.valueOf(e.getMessage()), err);
            return e instanceof PlanException ? Exit.BAD_INPUT : Exit.SURROUNDINGS;
        }
        if (e instanceof InvalidPathException path) {
            print(
                    "\"" + path.getInput() + "\" cannot be a path here (" + path.getReason()
                            + "). Rename it, or use a UTF-8 locale.",
                    err);
            return Exit.BAD_INPUT;
        }
        var trace = new StringWriter();
        e.printStackTrace(new PrintWriter(trace));
        print("a fault in bench itself. Stored results are safe. Please report this:\n" + trace, err);
        return Exit.BUG;
    }

    private static void print(String message, PrintWriter err) {
        ("error: " + Secrets.of(System.getenv()).redact(message))
                .lines()
                .map(Units::oneLine)
                .forEach(err::println);
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {"bench " + Host.benchVersion()};
        }
    }
}
