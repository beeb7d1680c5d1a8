package dev.phasebench.plan;

import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/**
 * The values behind a plan's placeholders, {@code ${secret:NAME}}, {@code ${home}} and {@code ${user}}. Immutable.
 *
 * <p>It also knows the secrets in the environment, which a server inherits and may print.
 */
public final class Secrets {

    private static final Pattern PLACEHOLDER = Pattern.compile("\\$\\{secret:(\\w+)(#\\d+)?}");
    private static final Pattern ANY_PLACEHOLDER = Pattern.compile(PLACEHOLDER + "|" + "\\$\\{(home|user)}");
    private static final Pattern SECRET_VARIABLE =
            Pattern.compile("([A-Z0-9_]*_)?(TOKEN|KEY|KEY_ID|APIKEY|SECRET|PASSWORD|PASSWD|CREDENTIALS|AUTH)"
                    + "|\\w*AUTHORIZATION|OTEL_\\w*HEADERS");
    private static final Pattern SECRET_KEY =
            Pattern.compile("(?i).*(api.?key|(hf|access|auth).?token|access.?key|secret|secret.?key|password)");

    /** These also name harmless things, such as {@code eos_token_id}, so the value must look like a secret too. */
    private static final Pattern SUSPECT_NAME =
            Pattern.compile("(?i)(.*[-_.])?(token|pat|secret|passw(or)?d|credentials?)([-_.].*)?");

    private static final Pattern OPAQUE_VALUE = Pattern.compile("(?=.*[A-Za-z])\\w[\\w.+/=~-]{7,}");

    /** Secrets that give themselves away by their shape: Hub tokens, and the credentials in a URL. */
    static final Pattern SECRET_SHAPE =
            Pattern.compile("\\bhf_(?:[A-Za-z0-9]{20,}|(?:oauth|jwt)_[\\w.-]{20,})|(?<=://)[^/\\s@\"'$]+(?=@)"
                    + "|(?i)(?<=[?&][\\w-]{0,24}(key|token|secret|password|signature|sig)=)[^&\\s\"'$]+");

    /** Hiding a shorter value would shred ordinary text, and no real secret is that short. */
    static final int MIN_LENGTH = 4;

    private final Map<String, String> byPlaceholder;
    private final Map<String, String> environment;
    private final List<String> longestFirst;
    private final Account account;

    Secrets(Map<String, String> byPlaceholder, Map<String, String> environment) {
        this.byPlaceholder = Map.copyOf(byPlaceholder);
        this.environment = Map.copyOf(environment);
        account = Account.of(environment);
        Stream<String> inherited = environment.entrySet().stream()
                .filter(variable -> isSecret(variable.getKey(), variable.getValue()))
                .map(Map.Entry::getValue);
        longestFirst = Stream.concat(byPlaceholder.values().stream(), inherited)
                .flatMap(String::lines)
                .map(String::strip)
                .filter(value -> value.length() >= MIN_LENGTH
                        && new Node.Scalar(value, true, Node.NO_LINE)
                                .asBoolean()
                                .isEmpty())
                .sorted(Comparator.comparingInt(String::length).reversed())
                .toList();
    }

    /** Only what the environment holds. */
    public static Secrets of(Map<String, String> environment) {
        return new Secrets(Map.of(), environment);
    }

    /** Replaces each placeholder by way of its variable's name, and the text between them as well. */
    public static String rewrite(String text, UnaryOperator<String> literal, UnaryOperator<String> variable) {
        var result = new StringBuilder();
        Matcher match = ANY_PLACEHOLDER.matcher(text);
        int end = 0;
        for (; match.find(); end = match.end()) {
            result.append(literal.apply(text.substring(end, match.start())));
            result.append(variable.apply(
                    match.group(1) != null ? match.group(1) : match.group(3).toUpperCase(Locale.ROOT)));
        }
        return result.append(literal.apply(text.substring(end))).toString();
    }

    static boolean isSecretName(String name) {
        return SECRET_VARIABLE.matcher(name).matches()
                || SECRET_KEY.matcher(name).matches();
    }

    static boolean isSecret(String name, String value) {
        return isSecretName(name)
                || (SUSPECT_NAME.matcher(name).matches()
                        && OPAQUE_VALUE.matcher(value).matches());
    }

    public static boolean holdsPlaceholder(String text) {
        return PLACEHOLDER.matcher(text).find();
    }

    static boolean isPlaceholder(String text) {
        return PLACEHOLDER.matcher(text).matches();
    }

    /** The text with placeholders for the home folder and the user's name. */
    public String withPlaceholders(String text) {
        return account.withPlaceholders(text);
    }

    /** The text with the home folder filled in, and secrets left as placeholders: safe to show. */
    public String fillHome(String text) {
        return account.fill(text);
    }

    /** The text with everything filled in: for a launch, and nothing else. */
    public String fill(String text) {
        return PLACEHOLDER
                .matcher(fillHome(text))
                .replaceAll(match -> Matcher.quoteReplacement(
                        value(match.group(), match.group(1)).orElse(match.group())));
    }

    /** The names of the secrets that the text needs, and that neither the plan file nor the environment has. */
    public List<String> missingFrom(String text) {
        return PLACEHOLDER
                .matcher(text)
                .results()
                .filter(match -> value(match.group(), match.group(1)).isEmpty())
                .map(match -> match.group(1))
                .distinct()
                .toList();
    }

    /** The text without any secret that is known or recognisable. */
    public String redact(String text) {
        String safe = text;
        for (String secret : longestFirst) {
            safe = safe.replace(secret, "***");
        }
        return SECRET_SHAPE.matcher(safe).replaceAll("***");
    }

    /** The text as a run may store it: also without the home folder and the user's name. */
    public String anonymise(String text) {
        return account.anonymise(redact(text));
    }

    /** The plan's own, for the environment of a process of ours that may not see the plan file. */
    public String export() {
        return JsonText.write(byPlaceholder);
    }

    Secrets importing(String exported) {
        var all = new HashMap<>(byPlaceholder);
        JsonText.parseObject(exported)
                .ifPresent(json -> json.forEachEntry((placeholder, value) -> all.put(placeholder, value.asString(""))));
        return new Secrets(all, environment);
    }

    /** These secrets, and one more to redact. */
    public Secrets knowing(Optional<String> secret) {
        var all = new HashMap<>(byPlaceholder);
        secret.ifPresent(value -> all.put(Integer.toString(all.size()), value));
        return new Secrets(all, environment);
    }

    /** These secrets, and the values in a JSON tree whose keys give them away. */
    public Secrets knowingThoseIn(JsonNode json) {
        Secrets all = this;
        for (var field : json.properties()) {
            all = all.knowing(field.getValue().stringValueOpt().filter(value -> isSecret(field.getKey(), value)));
        }
        for (JsonNode child : json) {
            all = all.knowingThoseIn(child);
        }
        return all;
    }

    private Optional<String> value(String placeholder, String name) {
        return Optional.ofNullable(byPlaceholder.getOrDefault(placeholder, environment.get(name)));
    }
}
