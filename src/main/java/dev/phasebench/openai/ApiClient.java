package dev.phasebench.openai;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.phasebench.plan.JsonText;
import dev.phasebench.result.EngineFacts;
import dev.phasebench.result.Json;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import okhttp3.Headers;
import okhttp3.HttpUrl;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Talks to one model on a server. Thread-safe. */
public final class ApiClient {
    static final MediaType JSON = MediaType.get("application/json");

    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(1);
    private static final Duration CALL_TIMEOUT = Duration.ofSeconds(30);
    private static final int MAX_BODY_BYTES = 64 << 20;

    private final Address address;
    private final String model;
    private final Dialect dialect;
    private final OkHttpClient http;
    private final Headers headers;

    /**
     * A model that a server lists. What it does not say is absent.
     *
     * @param root the Hub id or the path behind the name
     */
    public record ServedModel(
            String name, @Nullable String root, @Nullable Integer maxModelLen, Dialect dialect) {}

    /** The server answered, but not with 200. */
    public static final class RefusedException extends IOException {
        private final int status;

        RefusedException(String route, int status, String body) {
            super(route + " answered HTTP " + status + ": " + ErrorText.of(body));
            this.status = status;
        }

        public int status() {
            return status;
        }
    }

    public ApiClient(Address address, String model, Dialect dialect) {
        this.address = address;
        this.model = model;
        this.dialect = dialect;
        http = Connections.to(address);
        // A compressor would hold tokens back.
        headers = address.headers()
                .newBuilder()
                .set("Accept-Encoding", "identity")
                .build();
    }

    /** For a vLLM that we launched. */
    public ApiClient(int loopbackPort, String model, @Nullable String apiKey) {
        this(Address.loopback(loopbackPort, apiKey), model, Dialect.VLLM);
    }

    public Dialect dialect() {
        return dialect;
    }

    /** Whether {@code /health} answers 200 within a second. vLLM's does even when its engine is hung. */
    public boolean isHealthy() {
        try {
            send(request(address.ownRoute("health")), PROBE_TIMEOUT);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    public List<ServedModel> models() throws IOException {
        return json(request(address.route("models")))
                .path("data")
                .valueStream()
                .map(entry -> new ServedModel(
                        entry.path("id").asString(""),
                        entry.path("root").stringValueOpt().orElse(null),
                        entry.path("max_model_len").isInt()
                                ? entry.path("max_model_len").intValue()
                                : null,
                        entry.path("owned_by").asString("").equals("vllm") ? Dialect.VLLM : Dialect.OTHER))
                .toList();
    }

    public EngineFacts version() throws IOException {
        JsonNode reply = json(request(address.ownRoute("version")));
        return new EngineFacts(
                reply.path("version").asString("unknown"),
                reply.path("simulated").asBoolean(false));
    }

    /** Empty if the server has no metrics, or did not answer. */
    public ServerMetrics metrics() {
        try {
            return dialect == Dialect.VLLM
                    ? ServerMetrics.parse(send(request(address.ownRoute("metrics")), CALL_TIMEOUT))
                    : ServerMetrics.NONE;
        } catch (IOException e) {
            return ServerMetrics.NONE;
        }
    }

    /** Does all the work of a request short of sending it. */
    public Exchange prepare(CompletionRequest completion, boolean keepText) {
        return prepare(completion, new Reply(dialect, completion.promptTokens(), keepText, null));
    }

    /** The same, for a chat whose reply is to be read. {@code said} is complete once the exchange has run. */
    public Exchange prepare(CompletionRequest completion, Transcript said) {
        return prepare(completion, new Reply(dialect, completion.promptTokens(), false, said));
    }

    private Exchange prepare(CompletionRequest completion, Reply reply) {
        var departure = new Departure();
        Request request = request(address.route(completion.route()))
                .tag(Departure.class, departure)
                .post(new OneShotBody(completion.body(model, dialect)))
                .build();
        return new Exchange(
                http.newCall(request),
                departure,
                reply,
                completion.fields().path("stream").asBoolean(true));
    }

    /**
     * Opens a connection for later use, by a request that generates nothing. It is kept from others during {@code
     * hold}.
     */
    public void connect(Runnable hold, Duration limit) throws IOException {
        var call = http.newCall(request(address.route("models")).build());
        call.timeout().timeout(limit.toMillis(), TimeUnit.MILLISECONDS);
        try (Response response = call.execute()) {
            hold.run();
            response.body().byteStream().readNBytes(MAX_BODY_BYTES);
        }
    }

    JsonNode tokenize(ObjectNode body) throws IOException {
        byte[] bytes = Json.MAPPER.writeValueAsBytes(body.put("model", model));
        return json(request(address.ownRoute("tokenize")).post(RequestBody.create(bytes, JSON)));
    }

    private Request.Builder request(HttpUrl url) {
        return new Request.Builder().url(url).headers(headers);
    }

    private JsonNode json(Request.Builder request) throws IOException {
        return JsonText.parseObject(send(request, CALL_TIMEOUT))
                .orElseThrow(() -> new IOException(request.build().url().encodedPath() + " did not answer with JSON"));
    }

    private String send(Request.Builder request, Duration timeout) throws IOException {
        var call = http.newCall(request.build());
        call.timeout().timeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
        try (Response response = call.execute()) {
            String body = new String(response.body().byteStream().readNBytes(MAX_BODY_BYTES), UTF_8);
            if (response.code() != 200) {
                throw new RefusedException(response.request().url().encodedPath(), response.code(), body);
            }
            return body;
        }
    }

    /** An exception's message, or its kind if it has none. */
    public static String reason(IOException e) {
        return requireNonNullElse(e.getMessage(), e.getClass().getSimpleName());
    }
}
