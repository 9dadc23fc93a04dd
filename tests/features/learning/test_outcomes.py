import pytest

from tests.support.command import eventually, write
from tests.support.scripted import Refuse, call, finish, shell


def test_only_evidence_makes_an_outcome(tekne, model):
    def outcome(*flags, code=0):
        return tekne.events("Make it", *flags, code=code)[-1]["outcome"]

    model.script("It works, and all tests pass.")
    assert outcome() == "unknown"
    model.script(shell("touch made; mkdir sub; cd sub"))
    assert outcome("--check", "test -f made") == "success"
    assert "exited with 3. no good" in tekne.ask("Make it", "--check", "echo no good; exit 3", code=1).stderr
    model.script(shell("true"))
    assert outcome("--max-turns", "1", code=1) == "failure"
    model.script(Refuse(400))
    assert outcome("--check", "false", code=1) == "unknown"


def test_a_failed_task_never_becomes_a_skill(pupil):
    pupil.model.review(pupil.create())
    pupil.work(*["true"] * 5, flags=("--check", "false"), code=1)
    pupil.news()
    assert not pupil.file.exists()


def test_a_bad_verdict_withdraws_the_skill_but_no_note_and_a_good_one_brings_it_back(pupil, tekne):
    note = call("memory", action="add", target="memory", content="Reports live in /srv/reports.")
    told, _ = pupil.review(pupil.create(), note)
    assert "Learned a new skill" in told and "/srv/reports" in tekne.run("memory", "list").stdout

    told = tekne.run("feedback", pupil.session, "bad", "wrong", "files").stdout
    assert "Withdrew the skill pack-reports" in told
    assert not pupil.file.exists() and "/srv/reports" in tekne.run("memory", "list").stdout
    assert pupil.log() == [("create", "review"), ("withdraw", "trial")]
    assert "Brought back pack-reports" in tekne.run("feedback", pupil.session, "good").stdout
    assert pupil.file.exists()


def test_a_verdict_that_comes_during_the_review_stops_it(pupil, tekne):
    judged = []
    pupil.model.review(lambda request: eventually(lambda: judged) and pupil.create())
    pupil.work(*["true"] * 5)
    eventually(lambda: pupil.model.reviews)
    judged.append(tekne.run("feedback", pupil.session, "bad"))
    pupil.news()
    assert not pupil.file.exists()


def test_a_correction_fails_one_episode_and_its_retry_teaches(pupil, tekne, model):
    assert "tekne feedback" in pupil.knows().follow().stderr
    pupil.news()
    model.review([pupil.patch("packing bundle", "packing zip"), finish(1, summary="The user wants a zip.")])
    pupil.work("echo making a zip", flags=("-c",), request="zip으로 해 주시면 좋겠어요")
    told = pupil.news()
    assert "Updated the skill pack-reports: The user wants a zip." in told and len(model.reviews) == 2
    assert "packing zip" in pupil.text
    assert [each["failures"] for each in tekne.json("skills", "stats", pupil.name)] == [0, 1]


def test_a_later_verdict_replaces_a_check_and_success_teaches_routing(pupil, tekne):
    request = "주간 보고서를 묶어서 압축해줘"
    pupil.knows().follow("-s", pupil.name, "--check", "false", request=request, code=1)
    assert tekne.json("skills", "match", request) == []
    tekne.run("chat", "-Q", "-c", "-q", "/good")
    assert pupil.listed()["record"] == "1 use: 1 good, 0 bad"
    assert tekne.json("skills", "match", request)[0]["load"]


@pytest.mark.parametrize(
    ("learned", "before", "command", "outcome"),
    [
        (True, False, "touch bundle", "success"),
        (True, True, "touch bundle", "unknown"),
        (True, False, "true", "failure"),
        (False, True, "true", "success"),
    ],
)
def test_a_check_that_a_model_wrote_counts_only_if_it_failed_before(pupil, tekne, learned, before, command, outcome):
    write(
        pupil.file,
        pupil.content(f"metadata:\n  author: {'Tekne' if learned else 'Mina'}\n  checks: [test -f bundle]\n"),
    )
    if before:
        (tekne.work / "bundle").touch()
    pupil.model.script(shell(command))
    assert tekne.events("Go", "-s", pupil.name)[-1]["outcome"] == outcome


def test_a_skills_check_is_under_the_usual_approvals(pupil, tekne):
    (tekne.work / "keep").mkdir()
    pupil.knows("  checks: [rm -rf keep]\n").follow()
    assert (tekne.work / "keep").exists() and pupil.listed()["record"] == "1 use"


def test_a_skill_that_was_loaded_and_ignored_gets_no_blame(pupil):
    pupil.knows().work("echo something else entirely", flags=("--check", "false"), code=1)
    assert pupil.listed()["record"] == ""
