package dev.phasebench.openai;

/** What a server can be relied on for. */
public enum Dialect {
    /** It takes token ids and a cache salt, and ends each stream with a finish reason, usage and {@code [DONE]}. */
    VLLM,
    /**
     * It is sent the OpenAI API alone, as it may refuse more. Its streams may lack usage, and one of the two endings.
     */
    OTHER
}
