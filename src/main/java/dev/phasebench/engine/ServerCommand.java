package dev.phasebench.engine;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * How one server is started. What is recorded and what is run come from the same words, so they cannot differ.
 *
 * @param shown the command with placeholders in it
 * @param cleanUp a command that removes what is no process of ours; empty if there is nothing of the kind
 */
record ServerCommand(List<String> words, List<String> shown, Map<String, String> environment, List<String> cleanUp) {
    static final String API_KEY = "VLLM_API_KEY";

    /** The key that the server will ask for, whether the plan, the command or the shell gave it. */
    Optional<String> apiKey() {
        for (int i = 0; i < words.size(); i++) {
            if (words.get(i).matches("--api[-_]key=.+")) {
                return Optional.of(words.get(i).substring("--api-key=".length()));
            }
            if (i > 0 && words.get(i - 1).matches("--api[-_]key")) {
                return Optional.of(words.get(i));
            }
        }
        return Optional.ofNullable(environment.get(API_KEY)).filter(key -> !key.isEmpty());
    }
}
