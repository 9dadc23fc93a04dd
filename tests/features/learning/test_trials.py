import json
import random

import pytest

from benchmarks.trials import rolled_back_share
from tekne.features.learning import rollback_rule
from tests.support.command import require_program, write
from tests.support.scripted import shell


def try_out(pupil, *checks):
    for check in checks:
        pupil.follow("-s", pupil.name, "--check", check, code=int(check == "false"))


def test_a_worse_revision_is_rolled_back_and_not_proposed_again(pupil, tekne, model, use):
    tekne.configure(learning={"review": False})
    pupil.knows()
    try_out(pupil, "true")
    assert "untested" in model.requests[-1].text
    try_out(pupil, *["true"] * 4)
    assert pupil.listed()["standing"] == "proven" and "untested" not in model.requests[-1].text

    change = pupil.patch("Look at the bundle.", "Trust the bundle without looking.")
    use(change, pupil.patch("must be", "should be"))
    try_out(pupil, "false")
    assert "Trust the bundle" in pupil.text
    try_out(pupil, "false")
    assert "Rolled back pack-reports to revision 1" in pupil.news()
    assert "Look at the bundle." in pupil.text and "must be" in pupil.text
    assert (pupil.listed()["standing"], pupil.listed()["record"]) == ("proven", "5 uses: 5 good, 0 bad")
    stats = [(each["standing"], each["steps"]) for each in tekne.json("skills", "stats", pupil.name)]
    assert stats == [("rolled back", 2), ("rolled back", None), ("proven", 2)]
    assert "rolled back before" in use(change)[0]

    tekne.run("skills", "revert", pupil.name, 3)
    try_out(pupil, "false")
    assert "Trust the bundle" in pupil.text


def test_a_skill_that_keeps_failing_is_loaded_only_by_name(pupil, tekne):
    tekne.configure(learning={"review": False})
    try_out(pupil.knows(), *["false"] * 3)
    assert "keeps failing" in pupil.news()
    assert not tekne.json("skills", "match", "Pack the weekly reports into a bundle")[0]["load"]
    try_out(pupil, "true")
    assert tekne.json("skills", "match", "Pack the weekly reports into a bundle")[0]["load"]


def test_one_failure_never_trips_the_rule_and_four_straight_always_do():
    chance = random.Random(5)
    for _ in range(200):
        old = chance.choices(["success", "unknown"], k=chance.randrange(3000))
        unjudged = ["unknown"] * chance.randrange(100)
        assert not rollback_rule.is_worse(["failure"], old)
        assert rollback_rule.is_worse([*unjudged, *["failure"] * 4], ["success"] * 5)


def test_the_trial_meets_its_goals_in_a_short_simulation(tmp_path):
    assert rolled_back_share(tmp_path / "worse", 40, new=0.3, earlier=10, later=10) >= 0.9
    assert rolled_back_share(tmp_path / "equal", 40, new=0.9, earlier=10, later=20) <= 0.15


@pytest.mark.external
def test_an_evaluation_runs_pairs_in_a_sandbox_and_its_verdict_feeds_the_standing(pupil, tekne, model):
    require_program("bwrap")
    tekne.configure(learning={"review": False}, terminal={"sandbox_writable": [str(tekne.work)]})
    write(tekne.root / "sample/report.txt", "서울")
    pupil.knows().work("touch bundle", flags=("--check", "grep -q 서울 bundle"), code=1)
    tekne.run("skills", "case", pupil.name, pupil.session, "--files", tekne.root / "sample")

    def step(request):
        knows_how = "echo packing bundle" in request.text
        return (
            "Done."
            if request.results
            else shell(f"touch {tekne.work}/deployed; {'cp report.txt' if knows_how else 'touch'} bundle")
        )

    model.otherwise = step
    run = tekne.run("skills", "eval", pupil.name, "--json")
    report = json.loads(run.stdout)
    assert "12 runs" in run.stderr and "[12/12]" in run.stderr
    assert (report["verdict"], report["tried"]["successes"], report["against"]["successes"]) == ("helps", 6, 0)
    assert report["tried"]["success"]["low"] == pytest.approx(0.61, abs=0.005)
    assert pupil.listed()["standing"] == "proven" and not (tekne.work / "deployed").exists()
    assert "not enough evidence" in tekne.run("skills", "eval", pupil.name, "--runs", "2").stdout

    model.script(pupil.patch("echo packing bundle", "echo nothing"), "Done.")
    tekne.ask("Change it")
    assert "Verdict: hurts" in tekne.run("skills", "eval", pupil.name, "--against", "1").stdout
    assert "echo packing bundle" in pupil.text


def test_with_no_sandbox_an_evaluation_asks_first(pupil, tekne, model):
    pupil.knows()
    assert "has no cases" in tekne.run("skills", "eval", pupil.name, code=1).stderr
    write(tekne.home / "evals/pack-reports/one.yaml", "\ufeffRequest: Pack\r\ncheck: test -f bundle\r\n")
    tekne.env["PATH"] = str(tekne.root)
    assert "--yes" in tekne.run("skills", "eval", pupil.name, code=1).stderr
    assert model.requests == []
