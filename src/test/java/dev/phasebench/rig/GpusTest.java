package dev.phasebench.rig;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GpusTest {
    private static final String REPORT = "0, GPU-aa11, NVIDIA H100\n1, GPU-bb22, NVIDIA H100\n2, GPU-cc33, NVIDIA L4\n";

    @Test
    void aLaunchSeesOnlyTheChosenGpusThatItNeeds() {
        Gpus gpus = Gpus.select(List.of(2, 0), REPORT, Map.of());
        var environment = new HashMap<String, String>();
        gpus.expose(1, environment);
        assertThat(environment).isEqualTo(Map.of("CUDA_VISIBLE_DEVICES", "2", "CUDA_DEVICE_ORDER", "PCI_BUS_ID"));
        assertThat(gpus.models()).containsExactly("NVIDIA L4", "NVIDIA H100");
        assertThat(gpus.canGive(3)).isFalse();
    }

    @Test
    void aVisibilityThatIsAlreadySetIsHonoured() {
        Map<String, String> environment = Map.of("CUDA_VISIBLE_DEVICES", "GPU-cc");
        assertThat(Gpus.select(List.of(), REPORT, environment).models()).containsExactly("NVIDIA L4");
        assertThatThrownBy(() -> Gpus.select(List.of(0), REPORT, environment))
                .hasMessageContaining("GPU 0 is not available");
    }

    @Test
    void withNoGpuToolTheChoiceGoesUnchecked() {
        assertThat(Gpus.select(List.of(7), "", Map.of())).isEqualTo(new Gpus(List.of("7"), List.of()));
    }
}
