package dev.phasebench.hub;

import com.sun.net.httpserver.HttpExchange;
import dev.phasebench.result.Json;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import tools.jackson.databind.JsonNode;

/** A request to {@link FakeHub} or its storage, and the means to answer it. */
public record Call(HttpExchange exchange, byte[] body) {
    public String method() {
        return exchange.getRequestMethod();
    }

    public String path() {
        return exchange.getRequestURI().getPath();
    }

    /** Such as {@code GET /api/whoami-v2}. */
    public String line() {
        return method() + " " + path();
    }

    public String header(String name) {
        return exchange.getRequestHeaders().getFirst(name);
    }

    public Call with(String header, Object value) {
        exchange.getResponseHeaders().set(header, value.toString());
        return this;
    }

    public void refuse(int status, String code, String message) throws IOException {
        (code.isEmpty() ? this : with("X-Error-Code", code))
                .with("X-Error-Message", message)
                .json(status, Map.of("error", message));
    }

    public void json(int status, Object value) throws IOException {
        with("Content-Type", "application/json").send(status, Json.MAPPER.writeValueAsBytes(value));
    }

    public void send(int status, byte[] content) throws IOException {
        boolean bodiless = method().equals("HEAD") || content.length == 0;
        with("Content-Length", content.length).exchange.sendResponseHeaders(status, bodiless ? -1 : content.length);
        if (!bodiless) {
            exchange.getResponseBody().write(content);
        }
    }

    JsonNode json() {
        return Json.MAPPER.readTree(body);
    }

    /** Answers with the part that the request asks for. */
    void sendRange(byte[] content) throws IOException {
        Matcher range = Pattern.compile("bytes=(\\d+)-(\\d*)").matcher(String.valueOf(header("Range")));
        if (!range.matches()) {
            send(200, content);
            return;
        }
        int from = Integer.parseInt(range.group(1));
        int to = range.group(2).isEmpty()
                ? content.length
                : Math.min(content.length, Integer.parseInt(range.group(2)) + 1);
        with("Content-Range", "bytes " + from + "-" + (to - 1) + "/" + content.length)
                .send(206, Arrays.copyOfRange(content, from, to));
    }
}
