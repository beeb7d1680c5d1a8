package dev.phasebench.doctor;

import dev.phasebench.plan.Secrets;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/**
 * Takes out of a report what would identify its author: secrets always, and unless told not to, names and paths too.
 */
public record Redactor(Secrets secrets, String host, boolean identifying) implements UnaryOperator<String> {
    private static final Pattern GPU_UUID = Pattern.compile("\\b(GPU|MIG)-\\p{XDigit}{8}[\\p{XDigit}-]*");
    private static final Pattern URL_HOST = Pattern.compile("(?<=://)(?!(127\\.0\\.0\\.1|0\\.0\\.0\\.0|localhost|"
            + "huggingface\\.co|\\[::1])(?![\\w.-]))(\\[[^]\\s]*]|[\\w.-]+)");
    private static final Pattern ADDRESS =
            Pattern.compile("(?<![\\w.+-])(?!127\\.|0\\.0\\.0\\.0)(\\d{1,3}\\.){3}\\d{1,3}(?![\\w+-]|\\.\\d)");

    /** The kernel's paths identify nobody. Of any other the last part stays, as it is often the model's name. */
    private static final Pattern PATH = Pattern.compile("(?<![\\w:/.>~-])(?!/(?:dev|proc|sys|v1)/)"
            + "(?:~|/[^\\s/'\",:)\\]]+)(?:/[^\\s/'\",:)\\]]+)*(/[^\\s/'\",:)\\]]+)");

    /** What vLLM prints of the arguments that it was started with. */
    private static final Pattern KEY_IN_LOG = Pattern.compile(
            "(?i)((?:api[-_]key|hf[-_]token)['\"]?[:= ]+)(\\[[^]]*]|'[^']*'|\"[^\"]*\"|(?<=[=:])[^\\s,]+)");

    @Override
    public String apply(String text) {
        String safe = KEY_IN_LOG.matcher(secrets.redact(text)).replaceAll("$1***");
        if (identifying) {
            return safe;
        }
        safe = PATH.matcher(secrets.anonymise(safe)).replaceAll("<path>$1");
        safe = ADDRESS.matcher(URL_HOST.matcher(safe).replaceAll("<host>")).replaceAll("<host>");
        return GPU_UUID.matcher(safe.replaceAll("(?i)(?<![\\w-])" + Pattern.quote(host) + "(?![\\w-])", "<host>"))
                .replaceAll("$1-<uuid>");
    }
}
