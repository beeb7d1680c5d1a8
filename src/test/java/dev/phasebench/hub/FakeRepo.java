package dev.phasebench.hub;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import dev.phasebench.result.Fingerprint;
import java.io.IOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import okhttp3.HttpUrl;

/** A repository of {@link FakeHub}, with its whole history. */
public final class FakeRepo {
    private static final int PAGE_SIZE = 7;

    private final Map<String, Map<String, byte[]>> history = new ConcurrentHashMap<>();
    public volatile boolean isPrivate;
    public volatile boolean gated;
    private volatile String head = "";

    FakeRepo() {
        commit(Map.of(".gitattributes", "*.gz filter=lfs\n".getBytes(UTF_8)));
    }

    public synchronized FakeRepo commit(Map<String, byte[]> changes) {
        var files = new TreeMap<>(history.getOrDefault(head, Map.of()));
        files.putAll(changes);
        String next = new Fingerprint().add(head).add(files.toString()).hex(40);
        history.put(next, files);
        head = next;
        return this;
    }

    public FakeRepo put(String path, String text) {
        return commit(Map.of(path, text.getBytes(UTF_8)));
    }

    public String head() {
        return head;
    }

    public int commits() {
        return history.size();
    }

    public Map<String, byte[]> files() {
        return at("main");
    }

    public String text(String path) {
        return new String(files().get(path), UTF_8);
    }

    public String sha256(String path) {
        return RemoteFile.sha256(files().get(path));
    }

    /** Null for a revision that does not exist. */
    Map<String, byte[]> at(String revision) {
        return history.get(revision.equals("main") ? head : revision);
    }

    void tree(Call call, String commit, String prefix) throws IOException {
        HttpUrl url =
                HttpUrl.get("http://" + call.header("Host") + call.exchange().getRequestURI());
        boolean recursive = "true".equalsIgnoreCase(url.queryParameter("recursive"));
        var entries = new TreeMap<String, Map<String, Object>>();
        at(commit).forEach((path, content) -> {
            int slash = path.indexOf('/', prefix.length());
            if (path.startsWith(prefix) && slash > 0) {
                entries.put(
                        path.substring(0, slash),
                        Map.of("type", "directory", "path", path.substring(0, slash), "oid", commit));
            }
            if (path.startsWith(prefix) && (recursive || slash < 0)) {
                var entry = new HashMap<String, Object>(Map.of(
                        "type",
                        "file",
                        "path",
                        path,
                        "size",
                        content.length,
                        "oid",
                        gitId(isLfs(path) ? new byte[0] : content)));
                entry.compute(
                        "lfs",
                        (key, none) -> isLfs(path)
                                ? Map.of(
                                        "oid",
                                        gated ? "*".repeat(64) : RemoteFile.sha256(content),
                                        "size",
                                        content.length,
                                        "pointerSize",
                                        134)
                                : null);
                entries.put(path, entry);
            }
        });
        int from = Integer.parseInt(requireNonNullElse(url.queryParameter("cursor"), "0"));
        if (entries.isEmpty()) {
            call.refuse(404, "EntryNotFound", prefix + " does not exist");
            return;
        }
        if (from + PAGE_SIZE < entries.size()) {
            call.with(
                    "Link",
                    "<" + url.newBuilder().setQueryParameter("cursor", Integer.toString(from + PAGE_SIZE))
                            + ">; rel=\"next\"");
        }
        call.json(200, entries.values().stream().skip(from).limit(PAGE_SIZE).toList());
    }

    static boolean isLfs(String path) {
        return path.matches(".*\\.(safetensors|bin|onnx|gz)");
    }

    static String gitId(byte[] content) {
        try {
            var digest = MessageDigest.getInstance("SHA-1");
            digest.update(("blob " + content.length + "\0").getBytes(UTF_8));
            return HexFormat.of().formatHex(digest.digest(content));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
