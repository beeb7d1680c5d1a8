package dev.phasebench.openai;

import dev.phasebench.result.RequestRecord;
import java.io.IOException;
import java.io.InputStream;
import okhttp3.Call;
import okhttp3.Response;

/** One request, ready to send. One thread runs it; any thread may watch or cancel it. */
public final class Exchange {

    private static final int MAX_ERROR_BYTES = 8192;

    private final Call call;
    private final Departure departure;
    private final Reply reply;
    private final boolean streamed;
    private volatile long lastOutputNanos = Long.MIN_VALUE;
    private long readNanos;

    Exchange(Call call, Departure departure, Reply reply, boolean streamed) {
        this.streamed = streamed;
        this.reply = reply;
        this.departure = departure;
        this.call = call;
    }

    /** Sends the request and blocks until its reply ends. A failure is a record like any other. */
    public RequestRecord run() {

        try (Response response = call.execute()) {
            if (response.code() == 200 && !streamed) {
                byte[] whole = response.body().byteStream().readNBytes(EventStream.MAX_EVENT_BYTES);
                reply.acceptWhole(whole, System.nanoTime());
            } else if (response.code() == 200
                    && response.header("Content-Type", "").contains("event-stream")) {
                read(response.body().byteStream());
            } else {
                String what = response.code() == 200 ? "not an event stream" : "HTTP " + response.code();
                reply.fail(what + ": "
                        + ErrorText.of(response.peekBody(MAX_ERROR_BYTES).string()));
            }
        } catch (IOException e) {
            reply.fail(call.isCanceled() ? RequestRecord.CANCELLED : describe(e));
        }
        return reply.toRecord(departure.nanos(), System.nanoTime());
    }

    private static String describe(IOException e) {
        String reason = ApiClient.reason(e);
        return e instanceof EventStream.TooLargeException
                ? reason
                : (reason.contains("Too many open files")
                                ? "the client's own limit was reached: "
                                : "connection failed: ")
                        + reason;
    }

    /** When output last arrived, by {@link System#nanoTime()}; {@link Long#MIN_VALUE} before the first. */
    public long lastOutputNanos() {
        return lastOutputNanos;
    }

    /** Closes the connection, which makes vLLM abort the request. */
    public void cancel() {
        call.cancel();
    }

    private void read(InputStream body) throws IOException {
        var events = new EventStream((data, length) -> {
            if (reply.accept(data, length, readNanos)) {
                lastOutputNanos = readNanos;
            }
        });
        var reads = new TimedReads(body, (bytes, from, to, nanos) -> {
            readNanos = nanos;
            events.feed(bytes, from, to);
        });
        while (!reply.isOver()) {
            if (!reads.next()) {
                events.finish();
                return;
            }
        }
    }
}
