package dev.phasebench.page;

import java.util.List;
import java.util.stream.DoubleStream;
import org.jspecify.annotations.Nullable;

/**
 * Lines through points.
 *
 * @param objective a limit on the horizontal axis
 * @param markers whether each point is drawn, or only the line
 */
public record Chart(
        String title,
        Axis x,
        Axis y,
        List<Line> lines,
        @Nullable Double objective,
        boolean markers) implements Block {
    /** A faint one is of a set-up other than its variant's best. */
    public record Line(Series series, boolean faint, List<Dot> dots) {}

    /** {@code halfWidth} is that of the vertical error bar. */
    public record Dot(double x, double y, double halfWidth, String tip, boolean best, boolean winner) {}

    static DoubleStream xs(List<Line> lines) {
        return lines.stream().flatMap(line -> line.dots.stream()).mapToDouble(Dot::x);
    }

    static DoubleStream ys(List<Line> lines) {
        return lines.stream().flatMap(line -> line.dots.stream()).mapToDouble(dot -> dot.y + dot.halfWidth);
    }
}
