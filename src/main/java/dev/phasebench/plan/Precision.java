package dev.phasebench.plan;

import java.time.Duration;

/**
 * Measuring until the throughput is known.
 *
 * @param share half of the 95% interval, as a share of the mean
 * @param maxTime counts the warm-up that is cut off too, and beats every other wish
 * @param minRequests how many samples the phase needs for its percentiles
 */
public record Precision(double share, Duration minTime, Duration maxTime, int minRequests) {
    static final Precision DEFAULT = new Precision(0.03, Duration.ofSeconds(10), Duration.ofMinutes(3), 0);

    /** Whether a point that was measured by this rule would also have been done by the other. */
    public boolean covers(Precision other) {
        return share <= other.share
                && minTime.compareTo(other.minTime) >= 0
                && maxTime.compareTo(other.maxTime) >= 0
                && minRequests >= other.minRequests;
    }
}
