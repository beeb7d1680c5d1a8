package dev.phasebench.page;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.phasebench.report.RunView;
import gg.jte.ContentType;
import gg.jte.TemplateEngine;
import gg.jte.output.StringOutput;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.List;
import java.util.Map;

/**
 * Writes the report as one file that needs nothing else. Not thread-safe.
 *
 * <p>The templates in {@code src/main/jte} draw the charts as SVG. So the page prints, reads with scripts off, and is a
 * tenth of the size of a chart library, which every push would send again.
 */
public final class Html {
    private static final TemplateEngine TEMPLATES = TemplateEngine.createPrecompiled(ContentType.Html);

    private final Distributions distributions = new Distributions();
    private final String style = resource("report.css");
    private final String script = resource("report.js");

    public String of(List<RunView> runs) {
        var page = new StringOutput();
        TEMPLATES.render(
                "report.jte",
                Map.of("report", Report.of(runs, distributions), "style", style, "script", script, "policy", policy()),
                page);
        return page.toString();
    }

    /** Should any text get past the escaping, it can neither run nor fetch. */
    private String policy() {
        try {
            byte[] hash = MessageDigest.getInstance("SHA-256").digest(script.getBytes(UTF_8));
            return "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-"
                    + Base64.getEncoder().encodeToString(hash) + "'";
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java has SHA-256", e);
        }
    }

    /** With the line ends that a browser hashes. */
    private static String resource(String name) {
        try (InputStream in = requireNonNull(Html.class.getResourceAsStream(name))) {
            return new String(in.readAllBytes(), UTF_8).replace("\r\n", "\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
