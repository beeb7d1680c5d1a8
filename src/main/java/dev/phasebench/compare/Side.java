package dev.phasebench.compare;

import dev.phasebench.report.RunView;
import dev.phasebench.store.RunFolder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/** What one argument of {@code bench compare} holds. */
public final class Side {
    /** The latencies that are compared. */
    static final List<String> LATENCIES = List.of("median_ttft_ms", "median_tpot_ms", "p99_e2el_ms");

    static final String THROUGHPUT = "output_throughput";

    final List<Entry> entries;
    final List<String> notes;

    /** Whether it is a run that has points left. */
    final boolean unfinished;

    Side(List<Entry> entries, List<String> notes, boolean unfinished) {
        this.unfinished = unfinished;
        this.entries = entries;
        this.notes = notes;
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
