package dev.phasebench.result;

import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Workload;

/** One load against one set-up: a row of results. {@link PointIds} joins it with the facts to name it. */
public record Point(Setup setup, Workload workload, int concurrency) {}
