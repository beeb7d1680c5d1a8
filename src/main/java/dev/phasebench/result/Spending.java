package dev.phasebench.result;

/**
 * Where the wall time of one invocation went, or of several, in seconds.
 *
 * @param idleS all that is not download, launch or measuring: stopping servers, storing results, waiting out faults
 * @param serverIdleS the part of that in which a server was ready and had no load
 * @param gpuS the wall time of each of the run's GPUs, used or not
 */
public record Spending(
        double downloadS, double launchS, double measuringS, double idleS, double serverIdleS, double gpuS) {
    public static final Spending NONE = new Spending(0, 0, 0, 0, 0, 0);

    public double wallS() {
        return downloadS + launchS + measuringS + idleS;
    }

    public Spending plus(Spending other) {
        return new Spending(
                downloadS + other.downloadS,
                launchS + other.launchS,
                measuringS + other.measuringS,
                idleS + other.idleS,
                serverIdleS + other.serverIdleS,
                gpuS + other.gpuS);
    }
}
