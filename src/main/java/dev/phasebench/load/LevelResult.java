package dev.phasebench.load;

import dev.phasebench.result.WholeRun;
import java.time.Instant;

/** What came of a level. If the user {@code interrupted} it, the requests that were open count for nothing. */
public record LevelResult(Level level, Instant startedAt, WholeRun run, boolean interrupted) {}
