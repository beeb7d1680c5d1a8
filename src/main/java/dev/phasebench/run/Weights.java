package dev.phasebench.run;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import dev.phasebench.engine.Engine;
import dev.phasebench.engine.Heartbeat;
import dev.phasebench.hub.CacheRoom;
import dev.phasebench.hub.CachedRepo;
import dev.phasebench.hub.HubClient;
import dev.phasebench.hub.HubException;
import dev.phasebench.hub.Patience;
import dev.phasebench.hub.Snapshot;
import dev.phasebench.load.Meter;
import dev.phasebench.phase.Campaign;
import dev.phasebench.phase.Cell;
import dev.phasebench.phase.Step;
import dev.phasebench.plan.LaunchOptions;
import dev.phasebench.plan.ModelRepo;
import dev.phasebench.plan.Setup;
import dev.phasebench.plan.Target;
import dev.phasebench.plan.WeightsPolicy;
import dev.phasebench.result.Cause;
import dev.phasebench.result.Failure;
import dev.phasebench.result.Launch;
import dev.phasebench.result.Outcome;
import dev.phasebench.result.SurroundingsException;
import dev.phasebench.result.Units;
import dev.phasebench.store.Store;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Has each model's weights in the cache when it is launched, and out of it when they are done with. One thread at a
 * time uses it.
 */
final class Weights {
    private final HubAccess hub;
    private final WeightsPolicy policy;
    private final String runId;
    private final Ledger ledger;
    private final Narrator narrator;
    private final Clock clock;
    private final Baton baton;
    private final List<Cell> held = new ArrayList<>();
    private final Map<Need, Snapshot> snapshots = new HashMap<>();
    private final Map<Need, Failure> failures = new HashMap<>();

    /** Taken from the cache at the start without the Hub's word, and so to be asked about once more. */
    private final Set<Need> unchecked = new HashSet<>();

    /** Being fetched, by a thread that has let go of the baton. */
    private final Set<Need> inFlight = new HashSet<>();

    /** What one model's variants share, so that a fault is met once for all of them. */
    private record Need(String model, ModelRepo repo, HubClient client) {}

    Weights(HubAccess hub, String runId, Shop shop) {
        this.hub = hub;
        this.runId = runId;
        ledger = shop.ledger();
        narrator = shop.narrator();
        clock = shop.clock();
        baton = shop.baton();
        policy = ledger.campaign().plan().weights();
    }

    /** Pins every model that has points left, and says now what would otherwise come to light in the night. */
    void survey() {
        for (Need need : needs(model -> true)) {
            try {
                lookUp(need, Patience.BRIEF);
            } catch (HubException e) {
                if (e.kind() == HubException.Kind.PASSING) {
                    narrator.say("the Hub does not answer (" + e.reason()
                            + "). Each model is asked for again when its turn comes");
                    break;
                }
                failures.put(need, failure(need, e));
                narrator.say("warning: " + need.model + " will not get its weights: "
                        + failure(need, e).describe());
            }
        }
        snapshots.keySet().stream()
                .map(this::room)
                .distinct()
                .forEach(room -> room.outlook(snapshots.keySet().stream()
                                .filter(need -> room(need).equals(room))
                                .collect(groupingBy(
                                        Need::repo,
                                        Collectors.reducing(
                                                0L,
                                                need -> requireNonNull(snapshots.get(need))
                                                        .bytesLeft(),
                                                Math::max)))
                                .values())
                        .ifPresent(narrator::say));
    }

    /** Whether the cell's weights are there, or known not to come. */
    boolean isSettled(Cell cell) {
        return needs(cell).noneMatch(inFlight::contains)
                && (needs(cell).allMatch(this::isSettled) || needs(cell).anyMatch(failures::containsKey));
    }

    private boolean isSettled(Need need) {
        Snapshot known = snapshots.get(need);
        return failures.containsKey(need) || (known != null && known.isComplete() && !unchecked.contains(need));
    }

    /** Whether the disk has room for the model beside all that it holds. */
    boolean fit(String model) {
        return needs(model::equals).stream()
                .collect(groupingBy(
                        this::room,
                        Collectors.summingLong(need -> Optional.ofNullable(snapshots.get(need))
                                .map(Snapshot::bytesLeft)
                                .orElse(0L))))
                .entrySet()
                .stream()
                .allMatch(bytes -> bytes.getKey().holds(bytes.getValue()));
    }

    /**
     * Gets the cell's weights, and then those of its model's other variants. The time counts as a download's only if
     * {@code allWait} for it.
     */
    void fetchAll(Cell cell, boolean allWait) {
        if (needs(cell).allMatch(need -> fetch(need, allWait))) {
            needs(cell.target().model()::equals).forEach(need -> fetch(need, allWait));
        }
    }

    /** Stores why the cell has no weights, if it has none, and returns whether that was so. Call once it is settled. */
    boolean putOff(Cell cell, Shop shop) {
        Optional<Failure> missing = needs(cell)
                .flatMap(need -> Stream.ofNullable(failures.get(need)))
                .findFirst();
        missing.ifPresent(failure -> {
            if (!cell.is(Outcome.State.PENDING)) {
                throw new SurroundingsException(
                        "the engine cannot start, so its version is unknown. " + failure.describe());
            }
            Engine.Log log = shop.newLog(cell);
            log.lines().accept(failure.describe());
            String heading = Narrator.heading(cell, ledger.campaign());
            shop.record(
                    cell,
                    Launch.failed(List.of(), log.path(), 0),
                    clock.now().toInstant(),
                    Meter.Reading.of(failure),
                    0,
                    text -> narrator.say(heading + text));
        });
        return missing.isPresent();
    }

    /**
     * Keeps the cell's weights until they are released. Returns its options, with the variables that keep the server to
     * the cache.
     */
    LaunchOptions hold(Cell cell) {
        held.add(cell);
        return options(cell.target(), cell.setup());
    }

    void release(Cell cell) {
        held.remove(cell);
    }

    void holdOnly(List<Cell> cells) {
        held.clear();
        held.addAll(cells);
    }

    private LaunchOptions options(Target target, Setup setup) {
        List<Need> needs = needs(target, setup).toList();
        if (needs.isEmpty()) {
            return target.options();
        }
        var env = new HashMap<>(target.options().env());
        env.put("HF_HUB_CACHE", hub.cache(target).toString());
        env.put("HF_HUB_DISABLE_SHARED_BLOBS", "1");
        if (!ModelRepo.hasOthers(setup)
                && needs.stream()
                        .allMatch(need -> requireNonNull(snapshots.get(need)).sufficesOffline())) {
            env.putIfAbsent("HF_HUB_OFFLINE", "1");
        }
        return target.options().withEnv(env);
    }

    /** A variant that is finished keeps its drafter, as it may yet win. */
    void cleanUp() {
        if (!policy.cleanup()) {
            return;
        }
        Campaign campaign = ledger.campaign();
        Stream<Target> notAskedFor = ledger.view().standings().stream()
                .filter(standing -> standing.model().targets().stream().noneMatch(campaign.scope()::includes))
                .flatMap(standing -> standing.steps().stream())
                .filter(step -> step.left() > 0 && !step.target().skip())
                .map(Step::target);
        Set<String> wanted = Stream.of(
                        Preflight.targetsLeft(campaign).stream(),
                        notAskedFor,
                        held.stream().map(Cell::target))
                .flatMap(Function.identity())
                .flatMap(target -> target.setups().stream())
                .flatMap(setup -> ModelRepo.of(setup).stream())
                .map(ModelRepo::id)
                .collect(toSet());
        for (Path cache : campaign.plan().targets().stream().map(hub::cache).collect(toSet())) {
            try {
                for (CachedRepo repo : CachedRepo.touchedBy(cache, runId)) {
                    if (!wanted.contains(repo.id())) {
                        narrator.say("deleted what this run downloaded of " + repo.id() + ", which freed "
                                + Units.bytes(repo.release()));
                    }
                }
            } catch (IOException e) {
                narrator.say("warning: cannot clean up " + cache + ": " + Store.reason(e));
            }
        }
    }

    /** Returns whether it is there. */
    private boolean fetch(Need need, boolean allWait) {
        if (isSettled(need)) {
            return !failures.containsKey(need);
        }
        inFlight.add(need);
        boolean outageSeen = failures.entrySet().stream()
                .anyMatch(failure -> failure.getKey().model.equals(need.model)
                        && failure.getValue().cause() == Cause.HUB_OUTAGE);
        Patience patience = outageSeen ? Patience.BRIEF : Patience.LONG;
        try {
            Snapshot snapshot = lookUp(need, patience);
            try {
                download(need, snapshot, patience, allWait);
            } catch (HubException e) {
                if (e.kind() != HubException.Kind.DISK) {
                    throw e;
                }
                cleanUp();
                download(need, snapshot, patience, allWait);
            }
        } catch (HubException e) {
            failures.put(need, failure(need, e));
        } finally {
            inFlight.remove(need);
        }
        return !failures.containsKey(need);
    }

    /** A cache that looks complete is used at the Hub's first fault, whatever that is. */
    private Snapshot lookUp(Need need, Patience patience) throws HubException {
        unchecked.remove(need);
        Optional<String> pinned = Optional.ofNullable(ledger.facts().revisions().get(need.repo.key()));
        Snapshot snapshot = patience.retry(
                () -> {
                    try {
                        return baton.aside(() -> Snapshot.onHub(need.client, cached(need), need.repo, pinned));
                    } catch (HubException e) {
                        Snapshot cached = Snapshot.inCache(need.client, cached(need), need.repo, pinned)
                                .orElseThrow(() -> e);
                        narrator.say("using the cache's copy of " + need.repo.id() + " (" + e.reason() + ")");
                        if (e.kind() == HubException.Kind.PASSING && !snapshots.containsKey(need)) {
                            unchecked.add(need);
                        }
                        return cached;
                    }
                },
                waitOut(need));
        if (pinned.isEmpty()) {
            ledger.adopt(ledger.facts().withRevision(need.repo, snapshot.commit()));
        }
        snapshots.put(need, snapshot);
        return snapshot;
    }

    private void download(Need need, Snapshot snapshot, Patience patience, boolean allWait) throws HubException {
        long bytes = snapshot.bytesLeft();
        var heartbeat = new Heartbeat(narrator.about(need));
        Supplier<String> progress = () -> Units.bytes(bytes - snapshot.bytesLeft()) + " of " + Units.bytes(bytes);
        try (var downloading = ledger.time().enter(TimeBook.Use.DOWNLOAD, allWait ? 1 : 0)) {
            if (bytes > 0) {
                room(need).require(bytes);
                narrator.say("downloading " + Units.bytes(bytes) + " of " + need.repo.id() + " at "
                        + snapshot.commit().substring(0, 12));
            }
            baton.aside(() -> patience.retry(
                    () -> snapshot.download(() -> {
                        clock.sleep(Duration.ZERO);
                        heartbeat.beat("downloading " + need.repo.id(), progress);
                    }),
                    waitOut(need)));
        } catch (HubException e) {
            // Before a word is said: the progress log may be on the same disk.
            throw e.kind() == HubException.Kind.DISK ? room(need).giveUp(cached(need), snapshot, e) : e;
        } finally {
            narrator.dashboard.remove(need);
        }
        if (!snapshot.isComplete()) {
            throw new HubException(HubException.Kind.REFUSED, "files went from the cache as they were downloaded");
        }
        if (bytes > 0) {
            narrator.say("downloaded " + need.repo.id() + " in " + Units.duration(heartbeat.elapsed()));
        }
    }

    private BiConsumer<HubException, Duration> waitOut(Need need) {
        return (fault, wait) -> {
            narrator.say(need.repo.id() + ": " + fault.reason() + "; trying again in " + Units.duration(wait));
            baton.runAside(() -> clock.sleep(wait));
        };
    }

    /** The Hub has been given its tries already, so the runner is to make no more. */
    private Failure failure(Need need, HubException e) {
        String evidence = narrator.anonymise(need.repo.id() + ": " + e.reason());
        return switch (e.kind()) {
            case GATED ->
                new Failure(
                        Cause.GATED_MODEL,
                        evidence,
                        "Accept the model's terms on the Hub, and set HF_TOKEN to a token of that account.",
                        1);
            case NOT_FOUND, NO_SUCH_FILE, UNEXPLAINED ->
                new Failure(
                        Cause.MODEL_NOT_FOUND,
                        evidence,
                        "Check the model's id and revision. A private model needs HF_TOKEN.",
                        1);
            case OFFLINE ->
                new Failure(
                        Cause.MODEL_NOT_FOUND,
                        evidence,
                        "The cache lacks it. Unset the variable, or point HF_HUB_CACHE at a cache that has it.",
                        1);
            case BAD_TOKEN -> new Failure(Cause.HUB_REFUSED, evidence, "Set HF_TOKEN to a valid token.", 1);
            case REFUSED -> new Failure(Cause.HUB_REFUSED, evidence, "Mend that, or give the model as a folder.", 1);
            case PASSING -> new Failure(Cause.HUB_OUTAGE, evidence, "Check the network and HF_ENDPOINT.", 1);
            case DISK -> new Failure(Cause.DISK_FULL, evidence, room(need).advice(), 1);
        };
    }

    /** What the targets with points left need, model by model. */
    private List<Need> needs(Predicate<String> models) {
        Campaign campaign = ledger.campaign();
        return campaign.steps()
                .filter(step -> step.left() > 0 && campaign.scope().includes(step.phase(), step.target()))
                .map(Step::target)
                .filter(target -> models.test(target.model()))
                .flatMap(target -> target.setups().stream().flatMap(setup -> needs(target, setup)))
                .distinct()
                .toList();
    }

    private Stream<Need> needs(Cell cell) {
        return needs(cell.target(), cell.setup());
    }

    private Stream<Need> needs(Target target, Setup setup) {
        return ledger.facts().repos(setup).stream().map(repo -> new Need(target.model(), repo, hub.forWeights(target)));
    }

    private CachedRepo cached(Need need) {
        return new CachedRepo(need.client.settings().cache(), need.repo.id(), runId);
    }

    private CacheRoom room(Need need) {
        return new CacheRoom(need.client.settings().cache(), policy);
    }
}
