package dev.phasebench.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.phasebench.result.Json;
import java.io.IOException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import tools.jackson.databind.JsonNode;

class CompareIT {
    private static final String RESULT = """
            {"max_concurrency": 4, "completed": 100, "duration": 60, "output_throughput": %d}
            """;

    @RegisterExtension
    final Sandbox box = new Sandbox();

    @Test
    void aLossThatIsNeitherProvenNorRuledOutExitsWith4AndSaysWhatToMeasure() throws IOException {
        box.write("old.json", RESULT.formatted(970) + RESULT.formatted(1030));
        box.write("new.json", RESULT.formatted(750) + RESULT.formatted(790));

        var compare = box.bench("compare", "old.json", "new.json", "--fail-on-regression=5%", "--json")
                .exits(4);

        JsonNode json = Json.MAPPER.readTree(compare.out());
        assertThat(json.at("/gate/exit_code").intValue()).isEqualTo(4);
        assertThat(json.at("/gate/undecided/0/figure").asString()).isEqualTo("output_throughput");
        assertThat(json.at("/changes/0/verdict").asString()).isEqualTo("within_noise");
        assertThat(json.at("/summary/0").asString()).contains("cannot be told apart", "-23.0%");
        assertThat(compare.err())
                .contains(
                        json.at("/gate/reason").asString(),
                        json.at("/gate/remedies/0/repeats").intValue() + " times in all");
    }
}
