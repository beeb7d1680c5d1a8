package dev.phasebench.load;

import static java.util.Objects.requireNonNull;

import dev.phasebench.openai.ApiClient;
import dev.phasebench.openai.CompletionRequest;
import dev.phasebench.openai.Exchange;
import dev.phasebench.openai.ServerMetrics;
import dev.phasebench.plan.Workload;
import dev.phasebench.result.RequestRecord;
import dev.phasebench.workload.Prompts;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** Traffic over HTTP, with a thread blocked on each stream, so that a token is timed as soon as it arrives. */
public final class HttpTraffic implements Traffic {
    /** Shared, so that one point's threads serve the next. */
    private static final ExecutorService STREAMS = Executors.newCachedThreadPool(task -> {
        var thread = new Thread(task, "stream");
        thread.setDaemon(true);
        return thread;
    });

    private final ApiClient client;
    private final Prompts prompts;
    private final Workload workload;
    private final UnaryOperator<String> redactor;
    private final String salt = UUID.randomUUID().toString();
    private final BlockingQueue<Ended> ended = new LinkedBlockingQueue<>();
    private long prepared;

    /** The redactor is applied to the server's error messages, which may quote a secret. */
    public HttpTraffic(ApiClient client, Prompts prompts, Workload workload, UnaryOperator<String> redactor) {
        this.client = client;
        this.prompts = prompts;
        this.workload = workload;
        this.redactor = redactor;
    }

    @Override
    public long nowNanos() {
        return System.nanoTime();
    }

    @Override
    public Call prepare(int outputTokens) {
        long index = prepared++;
        Exchange exchange = client.prepare(new CompletionRequest(
                prompts.make(workload, index), outputTokens, workload.temperature(), salt + "-" + index));
        return new Call() {
            @Override
            public void send() {
                STREAMS.execute(() -> {
                    RequestRecord record = exchange.run();
                    ended.add(new Ended(
                            this,
                            record.failed()
                                    ? record.withError(redactor.apply(requireNonNull(record.error())))
                                    : record));
                });
            }

            @Override
            public void cancel() {
                exchange.cancel();
            }

            @Override
            public long lastOutputNanos() {
                return exchange.lastOutputNanos();
            }
        };
    }

    @Override
    public Optional<Ended> awaitEnd(Duration limit) {
        try {
            return Optional.ofNullable(ended.poll(limit.toNanos(), TimeUnit.NANOSECONDS));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("the load's thread was interrupted", e);
        }
    }

    @Override
    public ServerMetrics metrics() {
        return client.metrics();
    }

    @Override
    public <T> CompletableFuture<T> aside(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, STREAMS);
    }
}
