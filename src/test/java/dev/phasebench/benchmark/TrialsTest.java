package dev.phasebench.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The quick form of {@link TrialsBenchmark}. With fewer trials, its limits leave room for chance. */
class TrialsTest {
    @ParameterizedTest
    @ValueSource(doubles = {0, 0.5})
    @Tag("slow")
    void intervalsHoldTheTruthAndChoicesAreRight(double correlation) {
        Trials.Rates rates = new Trials(50, correlation, 0, 1).run(60);
        assertThat(List.of(rates.covered(), rates.coveredRefined(), rates.equalTied()))
                .allMatch(rate -> rate >= 0.85);
        assertThat(rates.betterChosen()).isGreaterThanOrEqualTo(0.9);
    }

    @Test
    @Tag("slow")
    void aVariantThatIsFivePercentBetterWinsOutrightAndEqualOnesTie() {
        Trials.VariantRates rates = new Trials(50, 0, 0, 1).runVariants(60, 2, "curve: {concurrency: 2}", 0);

        assertThat(rates.betterWins()).isGreaterThanOrEqualTo(0.9);
        assertThat(rates.worseWins()).isZero();
        assertThat(rates.equalTied()).isGreaterThanOrEqualTo(0.85);
    }
}
