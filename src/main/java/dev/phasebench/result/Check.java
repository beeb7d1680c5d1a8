package dev.phasebench.result;

import java.util.Locale;

/** One thing that a probe looked at, and what it saw or why it could not look. */
public record Check(String name, Status status, String evidence) {
    /** How it came out. */
    public enum Status {
        PASS,
        /** It passed, with a reason for doubt. */
        WARN,
        /** The server answered, and the answer or the figure was bad. */
        FAIL,
        /** The server refused, broke off or hung. */
        FAULT,
        SKIP;

        public boolean isFailure() {
            return this == FAIL || this == FAULT;
        }

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
