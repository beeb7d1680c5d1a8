package dev.phasebench.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.phasebench.hub.FakeHub;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.commons.io.file.PathUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Needs a python3 with huggingface_hub and datasets. */
@Tag("python")
class OfficialClientIT {
    @RegisterExtension
    final Sandbox box = new Sandbox();

    @RegisterExtension
    final FakeHub hub = new FakeHub();

    @BeforeEach
    void connect() {
        box.environment.putAll(hub.environment(box.path("hf")));
        box.environment.remove("HF_HUB_CACHE");
    }

    @Test
    void theOfficialClientAcceptsTheFakeHub() throws IOException {
        hub.model("org/gated").gated = true;
        assertThat(python("""
            import pathlib
            import huggingface_hub as hf
            from huggingface_hub import errors
            print(hf.whoami()["name"])
            repo = dict(repo_id="me/d", repo_type="dataset")
            for _ in range(2):
                hf.create_repo(**repo, private=True, exist_ok=True)
            first = hf.repo_info(**repo)
            print(first.private)
            files = {f"run/{size}.gz": bytes(range(250)) * size for size in range(1, 80, 9)} | {"run/a.csv": b"a"}
            adds = [hf.CommitOperationAdd(path, content) for path, content in files.items()]
            hf.create_commit(**repo, operations=adds, commit_message="add")
            folder = pathlib.Path(hf.snapshot_download(**repo))
            print(all((folder / path).read_bytes() == content for path, content in files.items()))
            for refused in (
                lambda: hf.upload_file(**repo, path_or_fileobj=b"b", path_in_repo="b", parent_commit=first.sha),
                lambda: hf.hf_hub_download("org/gated", "config.json"),
                lambda: hf.hf_hub_download(**repo, filename="none"),
                lambda: hf.repo_info(**repo, revision="none"),
                lambda: hf.repo_info(**repo, token=False),
            ):
                try:
                    refused()
                except errors.HfHubHTTPError as error:
                    print(type(error).__name__, error.response.status_code)
            """).lines())
                .containsExactly(
                        "me",
                        "True",
                        "True",
                        "HfHubHTTPError 412",
                        "GatedRepoError 403",
                        "RemoteEntryNotFoundError 404",
                        "RevisionNotFoundError 404",
                        "RepositoryNotFoundError 401");
        assertThat(hub.calls("POST /storage/.*")).as("uploads in parts").isNotEmpty();
    }

    @Test
    void datasetsLoadsAllRunsAsOneTableWithFailedRows() throws IOException {
        box.orchestrate(Sandbox.SMALL_PLAN, "--push", "me/d", "--set", "name=NA")
                .exits(0);
        PathUtils.copyDirectory(Path.of("src/test/resources/runs/format-1"), box.path("old"));
        box.bench("push", "old", "me/d").exits(0);
        assertThat(python("""
            from collections import Counter
            from datasets import load_dataset
            rows = load_dataset("me/d", split="train")
            print(sorted(Counter((row["run"], row["status"], row["output_throughput"] is None) for row in rows)))
            print(type(rows[0]["selected"]).__name__, type(rows[0]["concurrency"]).__name__)
            """).lines())
                .containsExactly(
                        "[('NA', 'ok', False), ('fixture', 'failed', True), ('fixture', 'ok', False),"
                                + " ('fixture', 'skipped', True)]",
                        "bool int");
    }

    private String python(String script) throws IOException {
        return box.start("python3", box.write("script.py", script).toString())
                .exits(0)
                .out();
    }
}
