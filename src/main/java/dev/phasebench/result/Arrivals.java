package dev.phasebench.result;

import org.jspecify.annotations.Nullable;

/**
 * An open loop: requests come at their own pace, whatever the server does.
 *
 * @param burstiness the shape of the gamma law of their gaps: 1 is Poisson, and less is burstier; absent for equal gaps
 */
public record Arrivals(double perSecond, @Nullable Double burstiness) {
    public static Arrivals poisson(double perSecond) {
        return new Arrivals(perSecond, 1.0);
    }
}
