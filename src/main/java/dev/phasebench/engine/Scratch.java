package dev.phasebench.engine;

import dev.phasebench.result.SurroundingsException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.FileUtils;

/** A private temporary folder, which goes when it is closed. */
final class Scratch implements AutoCloseable {
    private final Path folder;

    Scratch() {
        try {
            folder = Files.createTempDirectory("bench-");
        } catch (IOException e) {
            throw new SurroundingsException("cannot make a temporary folder (" + e + "). Free some space in /tmp.", e);
        }
    }

    Path folder() {
        return folder;
    }

    @Override
    public void close() {
        FileUtils.deleteQuietly(folder.toFile());
    }
}
