package dev.phasebench.store;

import static java.util.Objects.requireNonNull;

import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import org.slf4j.LoggerFactory;

/** The real file system. */
public final class LocalDisk implements Disk {
    static final String TEMPORARY_SUFFIX = ".part";

    @Override
    public void replace(Path file, byte[] content) throws IOException {
        Path folder = makeFolder(requireNonNull(file.toAbsolutePath().getParent()));
        Path temporary = folder.resolve("." + file.getFileName() + TEMPORARY_SUFFIX);
        try {
            try (var out = new FileOutputStream(temporary.toFile())) {
                out.write(content);
                out.getFD().sync();
            }
            Files.move(temporary, file, StandardCopyOption.ATOMIC_MOVE);
        } finally {
            Files.deleteIfExists(temporary);
        }
        sync(folder);
    }

    @Override
    public void append(Path file, byte[] content) throws IOException {
        makeFolder(requireNonNull(file.toAbsolutePath().getParent()));
        Files.write(file, content, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }

    private static Path makeFolder(Path folder) throws IOException {
        if (!Files.isDirectory(folder)) {
            Path parent = makeFolder(requireNonNull(folder.getParent()));
            Files.createDirectories(folder);
            sync(parent);
        }
        return folder;
    }

    /** A new name survives a power cut only once its folder is synced. */
    private static void sync(Path folder) {
        try (FileChannel channel = FileChannel.open(folder)) {
            channel.force(true);
        } catch (IOException e) {
            // Some network file systems cannot sync a folder. The content is safe, which is the most they allow.
            LoggerFactory.getLogger(LocalDisk.class).debug("cannot sync {}: {}", folder, e.toString());
        }
    }
}
