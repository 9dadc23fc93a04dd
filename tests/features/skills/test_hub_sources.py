import asyncio
import hashlib
import io
import json
import os
import subprocess
import tarfile
import time

import pytest

from tekne.contracts.errors import TekneError
from tekne.features.skills.hub.sources import folder
from tekne.features.skills.settings import HubSettings
from tests.support.command import require_program, write
from tests.support.hub import skill_text, zipped
from tests.support.terminal import Terminal


def pins(tekne):
    installed = json.loads((tekne.home / "skills/.hub/lock.json").read_text(encoding="utf-8"))["installed"]
    return {name: (entry["identifier"], entry["trust_level"]) for name, entry in installed.items()}


def test_each_source_installs_and_can_be_asked_again(tekne, hub):
    hub.repos["openai/skills"] = {
        "skills/.curated/k8s/SKILL.md": skill_text("k8s"),
        "skills/.curated/k8s/scripts/up.sh": "#!/bin/sh\necho up\n",
        "README.md": "Not part of it.",
    }
    hub.repos["NousResearch/hermes-agent"] = {"optional-skills/mail/inbox/SKILL.md": skill_text("inbox")}
    hub.repos["ana/tools"] = {"any/where/SKILL.md": skill_text("lint")}
    hub.claws["bo", "tide"] = {"SKILL.md": skill_text("tide")}
    archive = zipped({"SKILL.md": skill_text("docs")})
    digest = f"sha256:{hashlib.sha256(archive).hexdigest()}"
    hub.site |= {
        "/a/direct/SKILL.md": skill_text("direct", "See references/more.md and scripts/yours.py."),
        "/a/direct/references/more.md": "More.",
        "/.well-known/agent-skills/index.json": {
            "skills": [{"name": "docs", "type": "archive", "url": "/docs.zip", "digest": digest}]
        },
        "/docs.zip": archive,
        "/old/.well-known/skills/index.json": {"skills": [{"name": "older", "files": ["SKILL.md"]}]},
        "/old/.well-known/skills/older/SKILL.md": skill_text("older"),
    }
    write(tekne.work / "mine/SKILL.md", "\ufeff" + skill_text("차 끓이기"))
    expected = {
        "openai/skills/k8s": ("k8s", "openai/skills/skills/.curated/k8s", "trusted"),
        "official/mail/inbox": ("inbox", "official/mail/inbox", "official"),
        "skills-sh/ana/tools/lint": ("lint", "skills-sh/ana/tools/any/where", "community"),
        "clawhub/tide": ("tide", "clawhub/bo/tide", "community"),
        f"{hub.url}/a/direct/SKILL.md": ("direct", f"{hub.url}/a/direct/SKILL.md", "community"),
        hub.url: ("docs", f"well-known:{hub.url}/.well-known/agent-skills/docs", "community"),
        f"well-known:{hub.url}/old": ("older", f"well-known:{hub.url}/old/.well-known/skills/older", "community"),
        "./mine": ("차 끓이기", str(tekne.work / "mine"), "community"),
    }
    for identifier in expected:
        tekne.run("skills", "install", identifier)
    assert pins(tekne) == {name: (pinned, trust) for name, pinned, trust in expected.values()}
    assert [each["source"] for each in tekne.json("skills", "list")] == ["hub"] * 8
    assert [each["status"] for each in tekne.json("skills", "check")] == ["current"] * 8
    assert os.access(tekne.home / "skills/k8s/scripts/up.sh", os.X_OK)
    assert (tekne.home / "skills/direct/references/more.md").read_text() == "More."


@pytest.mark.external
def test_a_git_repository_installs_by_folder_and_updates(tekne, hub):
    repository = tekne.root / "repository"

    def commit(body):
        write(repository / "skills/one/SKILL.md", skill_text("one", body))
        for command in ("init -q", "add .", "-c user.name=t -c user.email=t@example.invalid commit -qm x"):
            subprocess.run([require_program("git"), *command.split()], cwd=repository, check=True)

    write(repository / "skills/two/SKILL.md", skill_text("two"))
    commit("First.")
    assert "could be 2 skills" in tekne.run("skills", "install", repository.as_uri(), code=1).stderr
    tekne.run("skills", "install", f"{repository.as_uri()}//skills/one")
    commit("Second.")
    assert "-First.\n+Second." in tekne.run("skills", "update").stdout


def test_search_merges_the_sources_and_outlives_one(tekne, hub):
    market = {"plugins": [{"name": "office", "source": "./", "skills": ["./skills/pdf-forms"]}]}
    hub.repos["cy/market"] = {".claude-plugin/marketplace.json": json.dumps(market)}
    hub.repos["ana/tools"] = {"pdf/SKILL.md": skill_text("pdf"), "x/SKILL.md": skill_text("x", description="문서 변환")}
    hub.skills_sh = ["ana/tools/pdf", "di/more/pdf-split"]
    hub.claws["bo", "pdf-sign"] = {}
    tekne.configure(skills={"hub": hub.settings | {"marketplaces": ["cy/market"]}})
    write(tekne.home / ".env", "GITHUB_TOKEN=ghp_example\n")
    assert "2 skills" in tekne.run("skills", "tap", "add", "ana/tools").stdout

    hub.failures["/clawhub"] = [(503, {})]
    partial = tekne.run("skills", "search", "pdf")
    assert "clawhub is left out" in partial.stderr and "pdf-split" in partial.stdout
    first, *others = [each["identifier"] for each in tekne.json("skills", "search", "pdf")]
    assert first == "ana/tools/pdf"
    assert set(others) == {"cy/market/skills/pdf-forms", "skills-sh/di/more/pdf-split", "clawhub/bo/pdf-sign"}
    assert [each["name"] for each in tekne.json("skills", "search", "문서를 변환 & more=1")] == ["x"]
    assert {path.split("/")[1] for path, token in hub.seen if token} == {"github_api"}

    tekne.run("skills", "tap", "remove", "ana/tools")
    assert tekne.json("skills", "tap", "list") == []


def test_paging_and_rate_limits(tekne, hub):
    hub.claws = {("bo", f"s{number}"): {} for number in range(7)}
    hub.failures["/clawhub"] = [(429, {"Retry-After": 0})]
    page = tekne.json("skills", "browse", "--source", "clawhub", "--page", "2", "--size", "3")
    assert [each["name"] for each in page] == ["s3", "s4", "s5"]

    spent = {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time()) + 900}
    hub.failures["/github_api"] = [(403, spent)]
    for _ in range(2):
        assert "GITHUB_TOKEN" in tekne.run("skills", "install", "ana/tools/x", code=1).stderr
    assert sum(path.startswith("/github_api") for path, _ in hub.seen) == 1


def test_a_bare_name_is_searched_for_and_asked_about_when_two_have_it(tekne, hub):
    hub.claws = {(owner, "tide"): {"SKILL.md": skill_text("tide", owner)} for owner in ("ana", "bo")}
    hub.claws["bo", "moon"] = {"SKILL.md": skill_text("moon")}
    hub.failures["/github_api"] = [(500, {})]
    assert "GitHub did not answer" in tekne.run("skills", "install", "moon", code=1).stderr
    tekne.run("skills", "install", "moon")
    assert "clawhub/ana/tide\n  clawhub/bo/tide" in tekne.run("skills", "install", "clawhub/tide", code=1).stderr
    terminal = Terminal(tekne, "skills", "install", "tide")
    terminal.answer("Which one", "2")
    terminal.answer("Install tide?", "y")
    assert terminal.exit_code() == 0
    assert pins(tekne)["tide"][0] == "clawhub/bo/tide"


@pytest.mark.parametrize("status", [404, 409, 422, 451])
def test_dead_sources_do_not_block_an_install_by_name(tekne, hub, status):
    dead = {"default_taps": ["gone/tap"], "marketplaces": ["gone/market"], "well_known": [f"{hub.url}/site"]}
    tekne.configure(skills={"hub": hub.settings | dead})
    hub.claws["bo", "moon"] = {"SKILL.md": skill_text("moon")}
    hub.failures |= {"/github_api/repos/gone": [(status, {})], "/skills_sh": [(500, {})], "/site": [(502, {})] * 2}
    warnings = tekne.run("skills", "install", "moon").stderr
    assert pins(tekne) == {"moon": ("clawhub/bo/moon", "community")}
    assert warnings.count("is left out") == 4


def test_the_default_sources_answer_without_a_warning(tekne, hub):
    market = {".claude-plugin/marketplace.json": json.dumps({"plugins": []})}
    hub.repos |= {each: {} for each in ("openai/skills", "huggingface/skills", "NVIDIA/skills", "garrytan/gstack")}
    hub.repos["anthropics/skills"] = market | {"skills/pdf/SKILL.md": skill_text("pdf")}
    defaults = {name: list(getattr(HubSettings(), name)) for name in ("default_taps", "marketplaces")}
    tekne.configure(skills={"hub": hub.settings | defaults})
    assert "left out" not in tekne.run("skills", "install", "pdf").stderr
    assert pins(tekne) == {"pdf": ("anthropics/skills/skills/pdf", "trusted")}


def test_clawhubs_rows_from_other_catalogues_keep_their_own_source(tekne, hub):
    def row(slug, source, reference):
        return {"slug": slug, "ownerHandle": "ana", "source": source, "install": {"reference": reference}}

    hub.repos["ana/tools"] = {f"{name}/SKILL.md": skill_text(name) for name in ("lint", "lint-css")}
    hub.skills_sh = ["ana/tools/lint"]
    hub.mirrored = [
        row("lint", "skills-sh", "skills-sh:ana/tools/lint"),
        row("lint-css", "skills-sh", "skills-sh:ana/tools/lint-css"),
        row("lint-js", "skills-sh", None),
        row("lint-go", "elsewhere", "ana/lint-go"),
    ]
    found = [each["identifier"] for each in tekne.json("skills", "search", "lint")]
    assert found == ["skills-sh/ana/tools/lint", "skills-sh/ana/tools/lint-css"]
    tekne.run("skills", "install", "lint")
    tekne.run("skills", "install", "skills-sh:ana/tools/lint-css")
    assert sorted(identifier for identifier, _ in pins(tekne).values()) == found


def test_githubs_secondary_limit_is_respected_without_its_headers(tekne, hub):
    message = {"message": "You have exceeded a secondary rate limit."}
    hub.failures["/github_api"] = [(403, {"X-RateLimit-Remaining": 41}, message)]
    for _ in range(2):
        assert "Try again at" in tekne.run("skills", "install", "ana/tools/x", code=1).stderr
    assert len(hub.seen) == 1


def tarred(name, kind, target):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("SKILL.md"), io.BytesIO())
        member = tarfile.TarInfo(name)
        member.type, member.linkname = kind, target
        archive.addfile(member)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: zipped({"SKILL.md": "x", "../out.txt": "x"}), "leads out of its folder"),
        (lambda: zipped({"SKILL.md": "x", "..\\out.txt": "x"}), "leads out of its folder"),
        (lambda: zipped({"SKILL.md": "x", "/out.txt": "x"}), "leads out of its folder"),
        (lambda: zipped({"SKILL.md": "x", "C:/out.txt": "x"}), "leads out of its folder"),
        (lambda: zipped({"SKILL.md": "x", "big": bytes(20_000_001)}), "over the limit"),
        (lambda: zipped({"SKILL.md": "x"} | {str(number): "" for number in range(1000)}), "over the limit"),
        (lambda: zipped({"SKILL.md": "x", "a.md": "x", "A.md": "y"}), "clashes"),
        (lambda: zipped({"README.md": "x"}), "no skill"),
        (lambda: tarred("notes", tarfile.SYMTYPE, "../notes"), "not one of its own files"),
        (lambda: tarred("notes", tarfile.SYMTYPE, "notes"), "not one of its own files"),
        (lambda: tarred("notes", tarfile.LNKTYPE, "SKILL.md"), "hard link"),
        (lambda: b"PK but no archive", "not a readable"),
    ],
)
def test_an_unsafe_archive_is_refused(tmp_path, make, words):
    with pytest.raises(TekneError, match=words):
        asyncio.run(folder.fetch(str(write(tmp_path / "skill.zip", make())), tmp_path))


def test_content_that_is_not_what_was_listed_or_that_links_outward_is_refused(tekne, hub):
    index = {"skills": [{"name": "docs", "url": "/docs.md", "digest": f"sha256:{'0' * 64}"}]}
    hub.site |= {"/.well-known/agent-skills/index.json": index, "/docs.md": skill_text("docs")}
    assert "does not match the digest" in tekne.run("skills", "install", hub.url, code=1).stderr
    write(tekne.work / "leaky/SKILL.md", skill_text("leaky"))
    (tekne.work / "leaky/notes.md").symlink_to(tekne.home / "config.yaml")
    assert "not one of its own files" in tekne.run("skills", "install", "./leaky", "--force", code=1).stderr
    assert tekne.json("skills", "list") == []
