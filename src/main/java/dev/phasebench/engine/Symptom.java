package dev.phasebench.engine;

import dev.phasebench.result.Cause;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A line of vLLM's log that names a cause.
 *
 * @param rank the lowest wins, and within a rank the earliest line. Hub errors rank low because vLLM often prints
 *     them and then carries on from its cache
 */
record Symptom(Cause cause, int rank, Pattern pattern, String fix) {
    private static final Pattern LENGTH_THAT_FITS = Pattern.compile("estimated maximum model length is (\\d{1,9})");

    /** Wrappers such as "Engine core initialization failed" are left out on purpose: they follow every cause. */
    static final List<Symptom> ALL = List.of(
            of(
                    Cause.GPU_OCCUPIED,
                    0,
                    "is less than desired GPU memory utilization|all CUDA-capable devices are busy",
                    "Stop whatever else uses the GPU, or lower gpu-memory-utilization."),
            of(
                    Cause.OUT_OF_MEMORY,
                    0,
                    "(CUDA|HIP)( error:)? out of memory|OutOfMemoryError|HSA_STATUS_ERROR_OUT_OF_RESOURCES"
                            + "|when warming up sampler|DefaultCPUAllocator: can't allocate",
                    "Lower max-num-seqs, max-num-batched-tokens or gpu-memory-utilization, or use more GPUs."),
            of(
                    Cause.KV_CACHE_TOO_SMALL,
                    0,
                    "larger than the available KV cache|No available memory for the cache blocks"
                            + "|exceeds available Mamba cache blocks",
                    "Lower max-model-len or max-num-seqs, or raise gpu-memory-utilization."),
            of(
                    Cause.UNKNOWN_ARCHITECTURE,
                    0,
                    "are not supported for now|failed to be inspected|does not recognize this architecture",
                    "Use a newer vLLM, or set trust-remote-code if the model brings its own code."),
            of(
                    Cause.BAD_FLAG,
                    0,
                    "error: (unrecognized arguments|argument |ambiguous option)|must be greater than or"
                            + " equal to max_num_seqs"
                            + "|is smaller than max_model_len|does not allow any tokens|is greater than"
                            + " the derived max_model_len",
                    "Correct the plan's args; `vllm serve --help=all` lists this version's flags."),
            of(
                    Cause.GATED_MODEL,
                    0,
                    "gated repo|GatedRepoError",
                    "Accept the model's terms on the Hub, and set HF_TOKEN to a token of that account."),
            of(
                    Cause.MODEL_NOT_FOUND,
                    0,
                    "Repository Not Found|Revision Not Found|is not a valid model identifier|Repo id must",
                    "Check the model's id and revision. A private model needs HF_TOKEN."),
            of(
                    Cause.DISK_FULL,
                    0,
                    "No space left on device|Disk quota exceeded",
                    "Free some space, or point HF_HOME at a larger disk."),
            of(
                    Cause.PORT_TAKEN,
                    0,
                    "\\[Errno 98]|address already in use|EADDRINUSE|port is already allocated",
                    "Each try takes a fresh port; look for another program that is taking them."),
            of(
                    Cause.NO_DEVICE,
                    0,
                    "Failed to infer device type|No (CUDA|HIP) GPUs are available|NVIDIA driver on your"
                            + " system is too old",
                    "Check that the driver sees the GPUs, and that this vLLM was built for them."),
            of(
                    Cause.NO_DEVICE,
                    0,
                    "could not select device driver|nvidia-container-cli: |gathering device information",
                    "Give Docker the GPUs: NVIDIA's need the NVIDIA Container Toolkit."),
            of(
                    Cause.NO_CONTAINER,
                    0,
                    "(Cannot|trying to) connect to the Docker (daemon|API)",
                    "Start Docker, and check that this user may use it."),
            of(
                    Cause.BAD_FLAG,
                    0,
                    "executable file not found in",
                    "If the image has no entry point, set engine.command, such as [vllm, serve]."),
            of(
                    Cause.MODEL_NOT_FOUND,
                    1,
                    "outgoing traffic has been disabled|OfflineModeIsEnabled",
                    "It needs a file that bench did not download. Let it ask the Hub, with `env:"
                            + " {HF_HUB_OFFLINE: 0}`."),
            of(
                    Cause.HUB_OUTAGE,
                    1,
                    "Error retrieving file list|HfHubHTTPError|LocalEntryNotFoundError|couldn't connect to '"
                            + "|Temporary failure in name"
                            + " resolution|(httpx|requests\\.exceptions)\\.\\w*(Connect|Timeout)",
                    "Check the network and HF_ENDPOINT."),
            of(
                    Cause.MODEL_NOT_FOUND,
                    2,
                    "Invalid repository ID or local directory",
                    "Check the model's id or path. A private model needs HF_TOKEN."),
            of(
                    Cause.BAD_FLAG,
                    2,
                    "Value error, |validation errors? for \\w+Config",
                    "Correct the plan's args; `vllm serve --help=all` lists this version's flags."));

    private static Symptom of(Cause cause, int rank, String pattern, String fix) {
        return new Symptom(cause, rank, Pattern.compile(pattern, Pattern.CASE_INSENSITIVE), fix);
    }

    /** The fix for this very line: vLLM often says what would fit. */
    String fixFor(String line) {
        Matcher length = LENGTH_THAT_FITS.matcher(line);
        return length.find()
                ? "Set max-model-len to " + length.group(1) + " or less, or raise gpu-memory-utilization."
                : fix;
    }
}
