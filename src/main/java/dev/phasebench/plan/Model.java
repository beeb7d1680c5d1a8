package dev.phasebench.plan;

import java.util.List;

/** One model of the plan: its variants, and the loads to put on them. */
public record Model(String name, Loads loads, List<Target> targets) {}
