package dev.phasebench.benchmark;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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

    /** The rules were tuned on seeds below a million. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0   | 2 | curve: {concurrency: 2}
            0.5 | 2 | curve: {concurrency: 2}
            0   | 4 | curve: {concurrency: [1, 2, 3]}
            0.5 | 4 | curve: {concurrency: [1, 2, 3]}
            0   | 2 | slo: {p99_e2el_ms: 60000}
            0.5 | 2 | slo: {p99_e2el_ms: 60000}
            """)
    void reportVariants(double correlation, int maxNumSeqs, String keys) {
        Trials.VariantRates rates = new Trials(50, correlation, 0, 1).runVariants(500, maxNumSeqs, keys, 1_000_000);
        System.out.println("Variants at correlation " + correlation + ", " + keys + ": " + rates);
    }
}
