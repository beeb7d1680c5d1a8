package dev.phasebench.benchmark;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Prints how often the stopping rule and the choice are right, over 500 trials a row. */
class TrialsBenchmark {
    @ParameterizedTest
    @CsvSource({
        "50, 0, 0, 1",
        "50, 0.5, 0, 1",
        "1000, 0, 0, 1",
        "1000, 0.5, 0, 1",
        "50, 0, 0.01, 1",
        "50, 0.5, 0.01, 1",
        "50, 0, 0.02, 1",
        "50, 0.5, 0.02, 1",
        "50, 0, 0.02, 3"
    })
    void report(int outputTokens, double correlation, double launchVariation, int launches) {
        var trials = new Trials(outputTokens, correlation, launchVariation, launches);
        System.out.println(trials + " " + trials.run(500));
    }

    @ParameterizedTest
    @ValueSource(doubles = {0, 0.5})
    void reportVariants(double correlation) {
        System.out.println(
                "Variants at correlation " + correlation + ", " + new Trials(50, correlation, 0, 1).runVariants(500));
    }
}
