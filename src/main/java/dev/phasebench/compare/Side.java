package dev.phasebench.compare;

import dev.phasebench.plan.Slo;
import dev.phasebench.report.RunView;
import dev.phasebench.store.RunFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/** What one argument of {@code bench compare} holds. */
public final class Side {
    /** The latencies that are compared whatever the SLO. */
    static final List<String> LATENCIES = List.of("median_ttft_ms", "median_tpot_ms", "p99_e2el_ms");

    static final String THROUGHPUT = "output_throughput";
    static final String DECODE_SPEED = "decode_tokens_per_s";

    final List<Entry> entries;
    final List<String> notes;

    /** Whether it is a run that has points left. */
    final boolean unfinished;

    Side(List<Entry> entries, List<String> notes, boolean unfinished) {
        this.unfinished = unfinished;
        this.entries = entries;
        this.notes = notes;
    }

    static boolean isLatency(String figure) {
        return Slo.COLUMNS.contains(figure);
    }

    /** By what share a change of that share makes the figure worse. It is negative for a gain. */
    static double loss(String figure, double share) {
        return isLatency(figure) ? share : -share;
    }

    /**
     * A run, a result file of {@code vllm bench serve}, or a folder of those. {@code warn} hears of damaged results.
     */
    public static Side read(Path path, Consumer<String> warn) {
        return Files.isDirectory(path) && new RunFolder(path).isOccupied()
                ? RunEntries.of(RunView.open(path, warn))
                : ServeFiles.read(path);
    }
}
