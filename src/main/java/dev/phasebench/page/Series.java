package dev.phasebench.page;

/** One variant of one run, which looks the same in every figure. Shape tells series apart as well as colour. */
public record Series(String name, int number) {
    private static final int COLOURS = 6;
    private static final int SHAPES = 5;

    public String classes() {
        return "series colour-" + number % COLOURS;
    }

    public String marker() {
        return "#marker-" + number % SHAPES;
    }
}
