package dev.phasebench.page;

import dev.phasebench.result.Units;
import java.math.BigDecimal;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A linear scale from zero, with round ticks. Places are percentages, so that a chart fits any width and its text keeps
 * its size.
 *
 * @param unit how many of the values make one of the unit in the title
 */
public record Axis(String title, double unit, BigDecimal step, int steps) {
    private static final int MOST_STEPS = 5;

    /** A place on an axis, and its label. */
    public record Tick(double value, String label) {}

    static Axis of(String title, DoubleStream values) {
        return of(title, 1, values.max().orElse(1));
    }

    /** For milliseconds, which it shows as seconds if they are many. */
    static Axis ofTime(String name, DoubleStream millis) {
        double most = millis.max().orElse(1);
        return most < 2000 ? of(name + " (ms)", 1, most) : of(name + " (s)", 1000, most);
    }

    private static Axis of(String title, double unit, double most) {
        double span = most > 0 ? most / unit : 1;
        int power = (int) Math.floor(Math.log10(span / MOST_STEPS));
        BigDecimal step = Stream.of(1, 2, 5, 10, 20)
                .map(digit -> BigDecimal.valueOf(digit, -power))
                .filter(size -> size.doubleValue() * MOST_STEPS >= span)
                .findFirst()
                .orElseThrow();
        return new Axis(title, unit, step, (int) Math.ceil(span / step.doubleValue()));
    }

    public List<Tick> ticks() {
        return IntStream.rangeClosed(0, steps)
                .mapToObj(count -> step.multiply(BigDecimal.valueOf(count)))
                .map(value -> new Tick(
                        value.doubleValue() * unit, value.stripTrailingZeros().toPlainString()))
                .toList();
    }

    public String fromLeft(double value) {
        return Units.percent(share(value));
    }

    public String fromTop(double value) {
        return Units.percent(1 - share(value));
    }

    private double share(double value) {
        return Math.max(0, Math.min(1, value / unit / (steps * step.doubleValue())));
    }
}
