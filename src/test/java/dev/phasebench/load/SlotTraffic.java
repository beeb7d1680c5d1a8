package dev.phasebench.load;

import dev.phasebench.openai.ServerMetrics;
import dev.phasebench.result.RequestRecord;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.stream.LongStream;

/**
 * A server in virtual time that works on so many requests at once, each giving five tokens evenly over a fixed time.
 */
final class SlotTraffic implements Traffic {
    private static final int TOKENS = 5;

    /** By how much each wait that runs out lasts too long. */
    long overshootNanos;

    /** Of every request; null for none. */
    String error;

    private final long serviceNanos;
    private final Queue<Long> slotsFreeAt = new PriorityQueue<>();
    private final Queue<Ended> due =
            new PriorityQueue<>(Comparator.comparingLong(end -> end.record().endedNanos()));
    private long now;

    SlotTraffic(int slots, long serviceMillis) {
        serviceNanos = serviceMillis * 1_000_000;
        slotsFreeAt.addAll(Collections.nCopies(slots, 0L));
    }

    @Override
    public long nowNanos() {
        return now;
    }

    @Override
    public Call prepare(IntUnaryOperator outputTokens) {
        return new Call() {
            private long[] chunks;
            private long sent;

            @Override
            public void send() {
                sent = now;
                long start = Math.max(now, slotsFreeAt.remove());
                chunks = LongStream.rangeClosed(1, TOKENS)
                        .map(token -> start + serviceNanos * token / TOKENS)
                        .toArray();
                slotsFreeAt.add(start + serviceNanos);
                end(start + serviceNanos, error);
            }

            @Override
            public void cancel() {
                due.removeIf(end -> end.call() == this);
                end(now, RequestRecord.CANCELLED);
            }

            @Override
            public long lastOutputNanos() {
                return LongStream.of(chunks).filter(time -> time <= now).max().orElse(Long.MIN_VALUE);
            }

            private void end(long at, String why) {
                due.add(new Ended(
                        this,
                        new RequestRecord(
                                sent, sent, at, chunks, new int[] {1, 1, 1, 1, 1}, 10, false, "length", why, null)));
            }
        };
    }

    @Override
    public Optional<Ended> awaitEnd(Duration limit) {
        if (!due.isEmpty() && due.peek().record().endedNanos() <= now + limit.toNanos()) {
            now = Math.max(now, due.peek().record().endedNanos());
            return Optional.of(due.remove());
        }
        now += limit.isZero() ? 0 : limit.toNanos() + overshootNanos;
        return Optional.empty();
    }

    @Override
    public ServerMetrics metrics() {
        return ServerMetrics.NONE;
    }

    @Override
    public <T> CompletableFuture<T> aside(Supplier<T> work) {
        return CompletableFuture.completedFuture(work.get());
    }
}
