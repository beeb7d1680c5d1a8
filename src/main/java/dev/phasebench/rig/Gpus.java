package dev.phasebench.rig;

import dev.phasebench.result.SurroundingsException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * The GPUs that a run may use, in the order in which a launch takes them.
 *
 * @param ids as {@code CUDA_VISIBLE_DEVICES} names them; empty when nothing is known and nothing was chosen
 * @param models one for each id; empty where no GPU tool answers
 */
public record Gpus(List<String> ids, List<String> models) {
    public static final Gpus UNKNOWN = new Gpus(List.of(), List.of());

    private static final String CUDA = "CUDA_VISIBLE_DEVICES";
    private static final String HIP = "HIP_VISIBLE_DEVICES";
    private static final List<String> QUERY =
            List.of("nvidia-smi", "--query-gpu=index,uuid,name", "--format=csv,noheader,nounits");
    private static final Pattern ROW = Pattern.compile("^(\\d+), *([^,\\s]+), *(.+?)\\s*$", Pattern.MULTILINE);

    private record Gpu(String index, String uuid, String model) {
        boolean isCalled(String id) {
            return id.equals(index) || (id.startsWith("GPU-") && uuid.startsWith(id));
        }
    }

    /** Asks the machine. {@code chosen} holds nvidia-smi's numbers, or nothing for all that are visible. */
    public static Gpus detect(List<Integer> chosen, Map<String, String> environment) {
        return select(
                chosen, Programs.ask(QUERY, environment, Duration.ofSeconds(20)).orElse(""), environment);
    }

    static Gpus select(List<Integer> chosen, String report, Map<String, String> environment) {
        List<Gpu> present = ROW.matcher(report)
                .results()
                .map(row -> new Gpu(row.group(1), row.group(2), row.group(3)))
                .toList();
        String filter = environment.getOrDefault(CUDA, environment.get(HIP));
        // nvidia-smi ignores the variable, so it is applied here.
        List<String> visible = filter == null
                ? present.stream().map(Gpu::index).toList()
                : Pattern.compile(",")
                        .splitAsStream(filter)
                        .map(String::strip)
                        .takeWhile(id -> !id.isEmpty() && !id.startsWith("-"))
                        .toList();
        List<String> ids = chosen.isEmpty()
                ? visible
                : chosen.stream().map(String::valueOf).toList();
        if (present.isEmpty()) {
            return new Gpus(ids, List.of());
        }
        var models = new ArrayList<String>();
        for (String id : ids) {
            Optional<Gpu> gpu = present.stream()
                    .filter(candidate ->
                            candidate.isCalled(id) && visible.stream().anyMatch(candidate::isCalled))
                    .findFirst();
            if (gpu.isEmpty() && !id.startsWith("MIG-")) {
                throw new SurroundingsException("GPU " + id + " is not available: nvidia-smi lists "
                        + present.stream().map(Gpu::index).toList()
                        + (filter == null ? "" : ", and " + CUDA + " is \"" + filter + '"')
                        + ". Choose from those with --gpus.");
            }
            models.add(gpu.map(Gpu::model).orElse("MIG slice of " + present.get(0).model));
        }
        return new Gpus(ids, models);
    }

    /** Whether a launch can have that many. True when there is no telling. */
    public boolean canGive(int count) {
        return ids.isEmpty() || count <= ids.size();
    }

    /** Makes the first {@code count} visible to a process with this environment, and no others. */
    public void expose(int count, Map<String, String> environment) {
        if (!ids.isEmpty()) {
            String list = String.join(",", ids.subList(0, count));
            environment.put(CUDA, list);
            // vLLM on ROCm follows either, but refuses to start if the two differ.
            environment.replace(HIP, list);
            // Only in this order does CUDA number GPUs as nvidia-smi does.
            environment.put("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
        }
    }
}
