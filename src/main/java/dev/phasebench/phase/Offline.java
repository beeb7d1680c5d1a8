package dev.phasebench.phase;

import static java.util.stream.Collectors.toSet;

import dev.phasebench.plan.EngineSource;
import dev.phasebench.plan.Loads;
import dev.phasebench.plan.Measure;
import dev.phasebench.plan.Phase;
import dev.phasebench.plan.ServerArgs;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Workload;
import dev.phasebench.result.Point;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/** Has the engine run a batch by itself, on the largest kept set-up of each tensor-parallel size. */
final class Offline {
    private Offline() {}

    static Step of(Cells cells, Shortlist shortlist) {
        Set<Integer> waiting =
                shortlist.undecided().stream().map(Offline::tensorParallel).collect(toSet());
        var largest = new TreeMap<Integer, Setup>();
        shortlist.setups().stream()
                .filter(setup -> !waiting.contains(tensorParallel(setup)))
                .sorted(Comparator.comparing((Setup setup) -> obstacle(setup).isEmpty())
                        .thenComparingInt(Setup::capacity))
                .forEach(setup -> largest.put(tensorParallel(setup), setup));
        List<Cell> all =
                largest.values().stream().map(setup -> cell(cells, setup)).toList();
        return new Step(Phase.OFFLINE, cells.target(), all, waiting.size(), List.of());
    }

    private static Cell cell(Cells cells, Setup setup) {
        Loads.Offline batch = cells.loads().offline();
        var point = new Point(
                setup,
                Workload.of(Workload.Prompts.RANDOM, batch.inputTokens(), batch.outputTokens()),
                batch.requests(),
                null,
                true);
        return obstacle(setup)
                .map(why -> cells.skipped(Phase.OFFLINE, point, why))
                .orElseGet(() -> cells.of(Phase.OFFLINE, point, Measure.fixed(1, batch.requests())));
    }

    private static Optional<String> obstacle(Setup setup) {
        List<String> words = setup.engine().words();
        if (setup.engine().kind() != EngineSource.Kind.INSTALL
                && (words.isEmpty() || !words.get(words.size() - 1).equals("serve"))) {
            return Optional.of("only an engine whose command ends in `serve` has `bench throughput`");
        }
        return setup.capacity() > setup.maxNumSeqs()
                ? Optional.of("`vllm bench throughput` does not start data-parallel ranks")
                : Optional.empty();
    }

    private static int tensorParallel(Setup setup) {
        return setup.args().count(ServerArgs.TENSOR_PARALLEL).orElse(1);
    }
}
