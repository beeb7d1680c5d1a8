package dev.phasebench.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.phasebench.result.Cause;
import dev.phasebench.result.Failure;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServerLogTest {
    private static final String ERROR = "(EngineCore pid=7) ERROR 09-27 02:08:47 [core.py:9] ";

    private final ServerLog log = new ServerLog();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        OUT_OF_MEMORY        | torch.OutOfMemoryError: CUDA out of memory.
        GPU_OCCUPIED         | ValueError: Free memory on device is less than desired GPU memory utilization
        KV_CACHE_TOO_SMALL   | ValueError: No available memory for the cache blocks.
        UNKNOWN_ARCHITECTURE | Value error, Model architectures ['X'] are not supported for now.
        BAD_FLAG             | vllm: error: unrecognized arguments: --x
        GATED_MODEL          | OSError: You are trying to access a gated repo.
        HUB_OUTAGE           | huggingface_hub.errors.HfHubHTTPError: 503
        PORT_TAKEN           | OSError: [Errno 98] Address already in use
        DISK_FULL            | OSError: [Errno 122] Disk quota exceeded
        """)
    void theCauseIsNamedAndNotTheWrapperThatFollowsIt(Cause cause, String line) {
        log.accept(ERROR + line);
        log.accept("RuntimeError: Engine core initialization failed.");
        assertThat(log.diagnosis().orElseThrow())
                .extracting(Failure::cause, Failure::evidence)
                .containsExactly(cause, line);
    }

    @Test
    void aCacheThatIsTooSmallGivesTheLengthThatFitsAndASecondTryAfterAColdCompile() {
        log.accept(ERROR
                + "ValueError: larger than the available KV cache memory; estimated maximum model length is 1920.");
        assertThat(log.diagnosis().orElseThrow().fix()).startsWith("Set max-model-len to 1920");
        assertThat(log.diagnosis().orElseThrow().tries()).isOne();
        log.accept("INFO 09-27 02:08:47 [backends.py:9] Compiling a graph for compile range (1, 8192) takes 9 s");
        assertThat(log.diagnosis().orElseThrow().tries()).isEqualTo(2);
    }

    @Test
    void warningsAndQuotedSourceAreNotCauses() {
        log.accept("WARNING 09-27 02:08:47 [a.py:1] lower it if you see CUDA out of memory");
        log.accept(ERROR + "    except torch.OutOfMemoryError:");
        log.accept("INFO 09-27 02:08:47 [a.py:1] GPU KV cache size: 5,747,892 tokens");
        assertThat(log.diagnosis()).isEmpty();
        assertThat(log.kvCacheTokens()).contains(5_747_892L);
    }
}
