package dev.phasebench.openai;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.phasebench.plan.JsonText;
import dev.phasebench.result.EngineFacts;
import dev.phasebench.result.Json;
import java.io.IOException;
import java.net.Proxy;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import okhttp3.ConnectionPool;
import okhttp3.ConnectionSpec;
import okhttp3.HttpUrl;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Talks to one model on a server that we launched. Thread-safe. */
public final class ApiClient implements Tokenizer {
    static final MediaType JSON = MediaType.get("application/json");
    private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(1);
    private static final Duration CALL_TIMEOUT = Duration.ofSeconds(30);
    private static final int MAX_BODY_BYTES = 64 << 20;

    /** Under the 5 s after which vLLM closes an idle connection, so that we never send on one that is closing. */
    private static final int KEEP_ALIVE_S = 3;

    /** No limit on streams, no silent resending, and no read timeout: the load decides when a server is hung. */
    private static final OkHttpClient HTTP = new OkHttpClient.Builder()
            .proxy(Proxy.NO_PROXY)
            .connectionSpecs(List.of(ConnectionSpec.CLEARTEXT))
            .connectionPool(new ConnectionPool(Integer.MAX_VALUE, KEEP_ALIVE_S, TimeUnit.SECONDS))
            .retryOnConnectionFailure(false)
            .fastFallback(false)
            .followRedirects(false)
            .connectTimeout(CALL_TIMEOUT)
            .readTimeout(Duration.ZERO)
            .writeTimeout(Duration.ZERO)
            .build();

    private final HttpUrl base;
    private final String model;
    private final @Nullable String apiKey;

    /** A model that a server lists. The length is absent if the server does not say. */
    public record ServedModel(String name, @Nullable Integer maxModelLen) {}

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

    public ApiClient(int loopbackPort, String model, @Nullable String apiKey) {
        this.base = new HttpUrl.Builder()
                .scheme("http")
                .host("127.0.0.1")
                .port(loopbackPort)
                .build();
        this.model = model;
        this.apiKey = apiKey;
    }

    /** Whether {@code /health} answers 200 within a second. vLLM's does even when its engine is hung. */
    public boolean isHealthy() {
        try {
            send(request("health").build(), PROBE_TIMEOUT);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    public List<ServedModel> models() throws IOException {
        return json(request("v1/models").build())
                .path("data")
                .valueStream()
                .map(entry -> new ServedModel(
                        entry.path("id").asString(""),
                        entry.path("max_model_len").isInt()
                                ? entry.path("max_model_len").intValue()
                                : null))
                .toList();
    }

    public EngineFacts version() throws IOException {
        JsonNode reply = json(request("version").build());
        return new EngineFacts(
                reply.path("version").asString("unknown"),
                reply.path("simulated").asBoolean(false));
    }

    /** Empty if the server has no metrics, or did not answer. */
    public ServerMetrics metrics() {
        try {
            return ServerMetrics.parse(send(request("metrics").build(), CALL_TIMEOUT));
        } catch (IOException e) {
            return ServerMetrics.NONE;
        }
    }

    @Override
    public int[] encode(String text, boolean specialTokens) throws IOException {
        return tokenize(Json.MAPPER.createObjectNode().put("prompt", text).put("add_special_tokens", specialTokens));
    }

    @Override
    public Optional<int[]> encodeChat(String message) throws IOException {
        ObjectNode body = Json.MAPPER.createObjectNode().put("add_generation_prompt", true);
        body.putArray("messages").addObject().put("role", "user").put("content", message);
        try {
            return Optional.of(tokenize(body));
        } catch (RefusedException e) {
            // Releases differ in the status that they give a model with no template.
            if (e.status == 400 || String.valueOf(e.getMessage()).contains("template")) {
                return Optional.empty();
            }
            throw e;
        }
    }

    /** Does all the work of a request short of sending it. */
    public Exchange prepare(CompletionRequest completion) {
        return new Exchange(HTTP.newCall(request("v1/completions")
                .post(new OneShotBody(completion.body(model)))
                .build()));
    }

    private int[] tokenize(ObjectNode body) throws IOException {
        byte[] bytes = Json.MAPPER.writeValueAsBytes(body.put("model", model));
        int[] ids = json(request("tokenize")
                        .post(RequestBody.create(bytes, JSON))
                        .build())
                .path("tokens")
                .valueStream()
                .mapToInt(id -> id.asInt(-1))
                .toArray();
        if (ids.length == 0 || Arrays.stream(ids).anyMatch(id -> id < 0)) {
            throw new IOException("/tokenize returned no token ids");
        }
        return ids;
    }

    private Request.Builder request(String route) {
        // A compressor would hold tokens back.
        var request = new Request.Builder()
                .url(base.newBuilder().addPathSegments(route).build())
                .header("Accept-Encoding", "identity");
        return apiKey == null ? request : request.header("Authorization", "Bearer " + apiKey);
    }

    private static JsonNode json(Request request) throws IOException {
        return JsonText.parseObject(send(request, CALL_TIMEOUT))
                .orElseThrow(() -> new IOException(request.url().encodedPath() + " did not answer with JSON"));
    }

    private static String send(Request request, Duration timeout) throws IOException {
        var call = HTTP.newCall(request);
        call.timeout().timeout(timeout.toMillis(), TimeUnit.MILLISECONDS);
        try (Response response = call.execute()) {
            String body = new String(response.body().byteStream().readNBytes(MAX_BODY_BYTES), UTF_8);
            if (response.code() != 200) {
                throw new RefusedException(request.url().encodedPath(), response.code(), body);
            }
            return body;
        }
    }

    /** An exception's message, or its kind if it has none. */
    public static String reason(IOException e) {
        return requireNonNullElse(e.getMessage(), e.getClass().getSimpleName());
    }
}
