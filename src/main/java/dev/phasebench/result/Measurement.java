package dev.phasebench.result;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What came of putting a load on a server: figures or a failure, never both.
 *
 * @param completed sampled requests that succeeded
 * @param failed requests that failed, sampled or not
 * @param loadS how long the server was under the load, warm-up and tail included
 */
public record Measurement(
        int completed,
        int failed,
        @Nullable Figures figures,
        @Nullable Failure failure,
        List<Warning> warnings,
        @Nullable Stop stop,
        @Nullable Double loadS) {
    public Measurement {
        if ((figures == null) == (failure == null)) {
            throw new IllegalArgumentException("a measurement has either figures or a failure");
        }
    }

    /** For a failure that came before any request. */
    public static Measurement of(Failure failure) {
        return new Measurement(0, 0, null, failure, List.of(), null, null);
    }

    public Measurement failedBy(Failure cause) {
        return new Measurement(completed, failed, null, cause, List.of(), null, loadS);
    }

    /** One point's successful measurements on several launches, as one. */
    static Measurement across(List<Measurement> launches) {
        Measurement last = launches.get(launches.size() - 1);
        if (launches.size() == 1) {
            return last;
        }
        return new Measurement(
                launches.stream().mapToInt(Measurement::completed).sum(),
                launches.stream().mapToInt(Measurement::failed).sum(),
                Figures.across(launches.stream()
                        .map(launch -> requireNonNull(launch.figures))
                        .toList()),
                null,
                launches.stream()
                        .flatMap(launch -> launch.warnings.stream())
                        .distinct()
                        .toList(),
                launches.stream().anyMatch(launch -> launch.stop == Stop.TIME_UP) ? Stop.TIME_UP : last.stop,
                last.loadS);
    }
}
