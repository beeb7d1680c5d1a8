package dev.phasebench.run;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.phasebench.page.Html;
import dev.phasebench.phase.Campaign;
import dev.phasebench.phase.Scope;
import dev.phasebench.plan.Plan;
import dev.phasebench.plan.StoredPlan;
import dev.phasebench.report.ResultsCsv;
import dev.phasebench.report.RunState;
import dev.phasebench.report.RunView;
import dev.phasebench.result.Json;
import dev.phasebench.result.Results;
import dev.phasebench.result.RunIdentity;
import dev.phasebench.result.Spending;
import dev.phasebench.store.RunFolder;
import dev.phasebench.store.Store;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Rewrites the CSV, the state file and the report in the background, so that no server waits for them. */
public final class ViewWriter implements Consumer<Results> {
    /** A report that takes less is never put off. */
    private static final long QUICK_REPORT_NANOS = Duration.ofMillis(100).toNanos();

    /** A slower one is followed by a rest of so many times its length, as it shares the CPU with a measurement. */
    private static final int REPORT_REST = 50;

    private final Store store;
    private final Plan plan;
    private final String planFolder;
    private final IntFunction<Optional<Spending>> spent;

    private final String invocation = UUID.randomUUID().toString();

    private final @Nullable RunIdentity identity;
    private final AtomicReference<@Nullable Results> unwritten = new AtomicReference<>();
    private final Html html = new Html();
    private @Nullable RunView unreported;
    private long restNanos;
    private long reportedAtNanos = System.nanoTime();
    private CompletableFuture<?> writing = CompletableFuture.completedFuture(true);

    /** {@code spent} gives this invocation's time for a number of GPUs. It is stored with each round of views. */
    ViewWriter(
            Store store,
            Plan plan,
            String planFolder,
            @Nullable RunIdentity identity,
            IntFunction<Optional<Spending>> spent) {
        this.spent = spent;

        this.store = store;
        this.plan = plan;
        this.planFolder = planFolder;
        this.identity = identity;
    }

    /** Writes a run's views from what it stores. */
    public static void rebuild(Store store) {
        RunFolder folder = store.folder();
        StoredPlan stored = folder.plan();
        var views = new ViewWriter(
                store, stored.plan(), stored.folder(), folder.identity().orElse(null), gpus -> Optional.empty());
        views.write(folder.read().results());
        views.flush();
        store.checkWritable();
    }

    /** Returns at once. Results that are overtaken before their turn are never written. */
    @Override
    public void accept(Results results) {
        unwritten.set(results);
        writing = writing.thenRunAsync(this::writeLatest);
    }

    /** Waits until the views show the last results given. */
    void flush() {
        writing.join();
        writeReport();
    }

    RunState state(Campaign view) {
        return RunState.of(view, planFolder, identity, store.folder().spending(), null);
    }

    private void writeLatest() {
        Results results = unwritten.getAndSet(null);
        if (results != null) {
            write(results);
        }
    }

    private void write(Results results) {
        spent.apply(RunState.gpusPaidFor(plan, results.facts()))
                .ifPresent(spending -> store.write(invocation, spending));
        Campaign view = Campaign.of(plan, results, Scope.VIEW);
        store.replace(RunFolder.CSV, ResultsCsv.of(view).getBytes(UTF_8));
        RunState state = state(view);
        store.replace(RunFolder.STATE, Json.pretty(state).getBytes(UTF_8));
        unreported = new RunView(store.folder(), view, state);
        if (System.nanoTime() - reportedAtNanos >= restNanos) {
            writeReport();
        }
    }

    private void writeReport() {
        if (unreported != null) {
            long startNanos = System.nanoTime();
            store.replace(RunFolder.REPORT, html.of(List.of(unreported)).getBytes(UTF_8));
            unreported = null;
            reportedAtNanos = System.nanoTime();
            restNanos = REPORT_REST * Math.max(0, reportedAtNanos - startNanos - QUICK_REPORT_NANOS);
        }
    }
}
