package dev.phasebench.plan;

import java.util.List;
import java.util.Locale;

/**
 * Where a server comes from.
 *
 * @param words the command, or the packages to install; empty for the simulated engine
 */
public record EngineSource(Kind kind, List<String> words) {
    /** The {@code vllm} on the PATH. */
    public static final EngineSource DEFAULT = new EngineSource(Kind.COMMAND, List.of("vllm", "serve"));

    /** The plan keys that can name an engine, and one more kind. */
    public enum Kind {
        COMMAND,
        INSTALL,
        SIMULATED,
        /** A server that someone else started. No plan has it. */
        EXTERNAL;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** The name under which a run keeps this engine's version. Point ids depend on it. */
    public String label() {
        return words.isEmpty() ? kind.toString() : kind + ": " + String.join(" ", words);
    }
}
