package dev.phasebench.page;

import java.util.List;
import java.util.stream.Stream;

/** Horizontal bars from zero, with error bars. */
public record Bars(String title, Axis axis, List<Bar> bars) implements Block {
    /** {@code text} gives its value in words. One that is not {@code strong} is drawn pale. */
    public record Bar(Series series, String label, double value, double halfWidth, String text, boolean strong) {}

    /** Nothing, if there are no bars. */
    static Stream<Block> of(String title, String unit, List<Bar> bars) {
        return bars.isEmpty()
                ? Stream.empty()
                : Stream.of(new Bars(
                        title, Axis.of(unit, bars.stream().mapToDouble(bar -> bar.value + bar.halfWidth)), bars));
    }
}
