package dev.phasebench.hub;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import dev.phasebench.hub.HubException.Kind;
import dev.phasebench.plan.ModelRepo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The files that vLLM needs of one model at one commit, and which of them the cache lacks. */
public final class Snapshot {
    private final Repo repo;
    private final CachedRepo cache;
    private final ModelRepo model;
    private final String commit;
    private final List<String> paths;
    private final List<RemoteFile> unlinked = new ArrayList<>();

    private Snapshot(HubClient client, CachedRepo cache, ModelRepo model, String commit, List<String> paths) {
        this.repo = new Repo(client, false, model.id());
        this.cache = cache;
        this.model = model;
        this.commit = commit;
        this.paths = paths;
    }

    /** Asks the Hub, and proves that what is missing may be downloaded. */
    public static Snapshot onHub(HubClient client, CachedRepo cache, ModelRepo model, Optional<String> pinned)
            throws HubException {
        var repo = new Repo(client, false, model.id());
        String commit = pinned.isPresent() ? pinned.get() : repo.commit(model.revision());
        Map<String, RemoteFile> listed = list(repo, commit);
        List<String> weights = ModelFiles.weights(listed.keySet(), model.loadFormat());
        if (weights.size() > 1 && listed.containsKey(ModelFiles.indexOf(weights.get(0)))) {
            String index = ModelFiles.indexOf(weights.get(0));
            Optional<byte[]> cached = readCached(cache.snapshot(commit).resolve(index));
            List<String> shards = ModelFiles.shardsIn(cached.isPresent() ? cached.get() : repo.read(commit, index));
            // An index is sometimes left over from an earlier split of the weights.
            weights = !shards.isEmpty() && listed.keySet().containsAll(shards) ? shards : weights;
        }
        // The weights go last, so that a snapshot that has them has everything.
        var snapshot = new Snapshot(
                client,
                cache,
                model,
                commit,
                Stream.concat(ModelFiles.support(listed.keySet()).stream(), weights.stream())
                        .toList());
        for (String path : snapshot.paths) {
            RemoteFile file = requireNonNull(listed.get(path));
            if (!Files.exists(cache.snapshot(commit).resolve(path))) {
                // Anyone may list a gated model, though its hashes are then masked.
                snapshot.unlinked.add(RemoteFile.isHash(file.hash()) ? file : repo.describe(commit, path));
            }
        }
        if (!snapshot.missing().isEmpty()) {
            client.send(
                            repo.resolve(commit, snapshot.missing().get(0).path())
                                    .head(),
                            redirect -> redirect.header("X-Linked-Etag") != null)
                    .close();
        }
        return snapshot;
    }

    /** What the cache holds, if that looks complete. For when the Hub cannot say what complete is. */
    public static Optional<Snapshot> inCache(
            HubClient client, CachedRepo cache, ModelRepo model, Optional<String> pinned) {
        return pinned.or(() -> cache.commit(model.revision())).flatMap(commit -> {
            Path folder = cache.snapshot(commit);
            List<String> present = Stream.of(requireNonNullElse(folder.toFile().list(), new String[0]))
                    .filter(name -> Files.exists(folder.resolve(name)))
                    .toList();
            List<String> weights = ModelFiles.weights(present, model.loadFormat());
            boolean complete = weights.isEmpty()
                    ? model.loadFormat().equals(ModelRepo.NO_WEIGHTS)
                    : readCached(folder.resolve(ModelFiles.indexOf(weights.get(0))))
                            .map(ModelFiles::shardsIn)
                            .orElseGet(() -> ModelFiles.siblingsOf(weights.get(0)))
                            .stream()
                            .allMatch(shard -> Files.exists(folder.resolve(shard)));
            return complete
                            && present.stream()
                                    .anyMatch(name -> name.matches("(tokenizer_)?config\\.json|params\\.json"))
                    ? Optional.of(new Snapshot(client, cache, model, commit, present))
                    : Optional.empty();
        });
    }

    public String commit() {
        return commit;
    }

    public boolean isComplete() {
        return paths.stream()
                .allMatch(path -> Files.exists(cache.snapshot(commit).resolve(path)));
    }

    /** False for weights of a kind that we do not know, which vLLM must then fetch itself. */
    public boolean sufficesOffline() {
        return model.loadFormat().equals(ModelRepo.NO_WEIGHTS)
                || !ModelFiles.weights(paths, model.loadFormat()).isEmpty();
    }

    /** The model's config and the size of its weights, whether or not they have been downloaded. */
    public ModelOutline outline() throws HubException {
        Path folder = cache.snapshot(commit);
        Optional<byte[]> config = readCached(folder.resolve(ModelOutline.CONFIG));
        long bytes = ModelFiles.weights(paths, model.loadFormat()).stream()
                .mapToLong(path -> unlinked.stream()
                        .filter(file -> file.path().equals(path))
                        .mapToLong(RemoteFile::size)
                        .findFirst()
                        .orElseGet(() -> folder.resolve(path).toFile().length()))
                .sum();
        return ModelOutline.of(config.isPresent() ? config.get() : repo.read(commit, ModelOutline.CONFIG), bytes);
    }

    /** How much is still to come, as the disk shows it at this moment. */
    public long bytesLeft() {
        return missing().stream()
                .mapToLong(file ->
                        Math.max(0, file.size() - cache.partial(file).toFile().length()))
                .sum();
    }

    /** One try at completing the snapshot. {@code tick} is called often, and may throw to stop it. */
    public Snapshot download(Runnable tick) throws HubException {
        try {
            if (!missing().isEmpty()) {
                cache.create();
                Downloader.run(
                        repo.client().settings(),
                        new Downloader.Job(cache.cache().toString(), cache.runId(), model.id(), commit, missing()),
                        tick);
            }
            if (!unlinked.isEmpty()) {
                cache.link(commit, model.revision(), unlinked);
                unlinked.clear();
            }
            return this;
        } catch (IOException e) {
            throw HubException.ofDisk(e);
        }
    }

    /** Largest first, and each content once. */
    private List<RemoteFile> missing() {
        var hashes = new HashSet<String>();
        return unlinked.stream()
                .filter(file -> hashes.add(file.hash()) && !Files.exists(cache.blob(file)))
                .sorted(Comparator.comparingLong(RemoteFile::size).reversed())
                .toList();
    }

    private static Map<String, RemoteFile> list(Repo repo, String commit) throws HubException {
        List<RemoteFile> files;
        try {
            files = repo.files(commit, "");
        } catch (HubException e) {
            e.rethrowUnless(Kind.UNEXPLAINED);
            files = repo.info(commit)
                    .path("siblings")
                    .valueStream()
                    .map(sibling -> new RemoteFile(sibling.path("rfilename").asString(""), 0, "", false))
                    .toList();
        }
        return files.stream()
                .filter(file -> RemoteFile.isSafe(file.path()))
                .collect(toMap(RemoteFile::path, file -> file, (first, second) -> first, TreeMap::new));
    }

    private static Optional<byte[]> readCached(Path file) {
        try {
            return Optional.of(Files.readAllBytes(file));
        } catch (IOException e) {
            return Optional.empty();
        }
    }
}
