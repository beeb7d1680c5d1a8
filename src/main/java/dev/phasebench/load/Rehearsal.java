package dev.phasebench.load;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.phasebench.openai.ApiClient;
import dev.phasebench.openai.LoopbackServer;
import dev.phasebench.openai.Tokenizer;
import dev.phasebench.plan.Measure;
import dev.phasebench.plan.Workload;
import dev.phasebench.result.Goal;
import dev.phasebench.workload.Prompts;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the whole measuring path against a canned server in this process.
 *
 * <p>A cold JVM adds seconds to the first point's p99 TTFT. Rehearsing while the real server boots costs it nothing.
 */
public final class Rehearsal {
    private static final Logger LOG = LoggerFactory.getLogger(Rehearsal.class);

    /** Enough requests for the JIT to compile what runs once a request, which takes 200 calls. */
    private static final Load LOAD = new Load(4, 256, 12, Goal.of(Measure.fixed(4, 65)), Duration.ofSeconds(10));

    private Rehearsal() {}

    /** Blocks for about a second. A rehearsal that fails costs only accuracy on the first requests. */
    public static Optional<Meter.Reading> run() {
        try {
            HttpServer server = LoopbackServer.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
            List<byte[]> stream = cannedStream();
            server.createContext(
                    "/",
                    exchange -> reply(
                            exchange,
                            "text/plain",
                            List.of("vllm:num_requests_running{engine=\"0\"} 0.0\n".getBytes(UTF_8))));
            server.createContext("/v1/completions", exchange -> reply(exchange, "text/event-stream", stream));
            server.start();
            try {
                var client = new ApiClient(server.getAddress().getPort(), "rehearsal", null);
                var workload = new Workload(Workload.Prompts.TEXT, LOAD.inputTokens(), LOAD.outputTokens(), null);
                var traffic = new HttpTraffic(
                        client, new Prompts(new CharacterTokenizer()), workload, UnaryOperator.identity());
                return Optional.of(Meter.measure(traffic, LOAD, List.of(), progress -> true));
            } finally {
                server.stop(0);
            }
        } catch (IOException e) {
            LOG.warn("could not warm up the load generator: {}", e.toString());
            return Optional.empty();
        }
    }

    private static List<byte[]> cannedStream() {
        Stream<String> chunks = IntStream.rangeClosed(1, LOAD.outputTokens()).mapToObj(Rehearsal::chunk);
        return Stream.concat(chunks, Stream.of("data: [DONE]\n\n"))
                .map(event -> event.getBytes(UTF_8))
                .toList();
    }

    private static String chunk(int tokensSoFar) {
        return """
                data: {"id":"cmpl-0","object":"text_completion","created":0,"model":"rehearsal","choices":[{"index":0,\
                "text":" word","logprobs":null,"finish_reason":%s}],"usage":{"prompt_tokens":256,"total_tokens":0,\
                "completion_tokens":%s}}

                """.formatted(tokensSoFar == LOAD.outputTokens() ? "\"length\"" : "null", tokensSoFar);
    }

    private static void reply(HttpExchange exchange, String contentType, List<byte[]> parts) throws IOException {
        try (exchange) {
            exchange.getRequestBody().readAllBytes();
            exchange.getResponseHeaders().set("Content-Type", contentType);
            exchange.sendResponseHeaders(200, 0);
            for (byte[] part : parts) {
                exchange.getResponseBody().write(part);
                exchange.getResponseBody().flush();
            }
        }
    }

    private static final class CharacterTokenizer implements Tokenizer {
        @Override
        public int[] encode(String text, boolean specialTokens) {
            return text.chars().toArray();
        }

        @Override
        public Optional<int[]> encodeChat(String message) {
            return Optional.of(encode("<" + message + ">", false));
        }
    }
}
