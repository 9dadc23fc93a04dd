"""A correction becomes a test. The sandbox and the checkpoints are real, and the model is scripted."""

import pytest

from tests.support.command import require_program, session_of, write
from tests.support.scripted import call, finish, shell

RULE = "Reports use semicolons, not commas."
CHECK = 'for f in $CHANGED_FILES; do if grep -q , "$f"; then echo "$f has commas"; exit 1; fi; done'
REQUEST = "Export the sales report"


@pytest.fixture
def teach(tekne, model):
    """A wrong result, a correction and a right one, whose review proposes these checks in turn."""
    require_program("bwrap")
    write(tekne.work / "source.txt", "a,b\n")

    def teach(*commands):
        model.script(shell("cp source.txt jan.csv"), "Done.", shell("tr , ';' < source.txt > jan.csv"), "Fixed.")
        saved = call("memory", action="add", target="user", content=RULE)
        checks = (call("add_check", turn=2, rule=RULE, task="export a report", command=each) for each in commands)
        model.review(*([saved, each, finish(2)] for each in checks))
        session = session_of(tekne.run("chat", "-Q", input=f"{REQUEST} for January\nWe use semicolons here."))
        told = tekne.run("learn").stdout
        tekne.configure(learning={"review": False})
        return session, told

    return teach


def later(tekne, model, *steps, request=f"{REQUEST} for February"):
    model.script(*steps)
    return tekne.ask(request)


def test_a_check_is_kept_only_if_it_tells_the_wrong_result_from_the_right_one(tekne, model, teach):
    session, told = teach("true", "false", "no-such-program", CHECK)
    refusals = [result for result in model.reviews[-1].results if result.startswith("Error")]
    assert [each.split(" result")[0] for each in refusals] == [
        "Error: The check passes on the wrong",
        "Error: The check fails on the right",
        "Error: The check could not run on the wrong",
    ]
    assert f"Rule 1: {RULE} (active; not run yet)" in told and session in told and "Rule 2" not in told


def test_a_failure_goes_back_to_the_model_once_and_each_run_is_counted(tekne, model, teach):
    teach(CHECK)
    mended = later(tekne, model, shell("echo a,b > feb.csv"), "Done.", shell("echo 'a;b' > feb.csv"), "Mended.")
    assert mended.stdout == "Mended.\n" and "feb.csv has commas" in model.requests[-2].last
    assert later(tekne, model, shell("echo 'c;d' > mar.csv"), "Done.").stdout == "Done.\n"
    broken = later(tekne, model, shell("echo a,b > apr.csv"), "Done.", "It is meant so.")
    assert broken.stdout == "It is meant so.\n" and "fails the check" in broken.stderr
    assert later(tekne, model, shell("echo a,b > poem.txt"), "Done.", request="Write a poem").stdout == "Done.\n"
    assert "held 1 of 3 times; 1 mended, 1 left broken" in tekne.run("learn").stdout

    assert "Retired the check" in tekne.run("feedback", session_of(broken), "good").stdout
    assert later(tekne, model, shell("echo a,b > may.csv"), "Done.").stdout == "Done.\n"


def test_a_check_cannot_change_the_users_files(tekne, model, teach):
    teach(f"touch planted; {CHECK}")
    later(tekne, model, shell("echo a,b > feb.csv"), "Done.", "Left.")
    assert "feb.csv has commas" in model.requests[-1].last and not (tekne.work / "planted").exists()


def test_under_write_approval_a_check_waits(tekne, model, teach):
    tekne.configure(skills={"write_approval": True})
    assert "waits for approval" in teach(CHECK)[1]
    assert later(tekne, model, shell("echo a,b > feb.csv"), "Done.").stdout == "Done.\n"
    assert CHECK in tekne.run("chat", "-Q", input="/rules\n/rules approve 1").stdout
    assert later(tekne, model, shell("echo a,b > mar.csv"), "Done.", "Told.").stdout == "Told.\n"


def test_a_check_goes_with_its_note_and_a_review_may_retire_it(tekne, model, teach, use):
    teach(CHECK)
    tekne.configure(learning={"review": True})
    model.script(shell("echo a,b > feb.csv"), "Done.", "Left.")
    model.review(finish(overruled=[1]))
    tekne.run("chat", "-Q", input=f"{REQUEST} for February\nCommas are fine from now on.")
    assert "retired, since you overruled it" in tekne.run("learn").stdout

    tekne.run("learn", "--approve", 1)
    use(call("memory", action="remove", target="user", old_text="semicolons"))
    assert "retired, since its note was changed" in tekne.run("learn").stdout
    tekne.run("memory", "forget", "semicolons")
    assert "Rule 1" not in tekne.run("learn").stdout


def test_the_episode_is_a_case_for_its_skill_until_its_session_is_deleted(tekne, model, teach):
    tekne.add_skill("sales-report", "Export the sales report.", "Use semicolons.")
    session, _ = teach(CHECK)

    def work(request):
        return shell(
            "tr , ';' < source.txt > out.csv" if "Use semicolons." in request.text else "cp source.txt out.csv"
        )

    model.script(work, "Done.", work, "Done.")
    report = tekne.json("skills", "eval", "sales-report", "--runs", 1)
    assert (report["tried"]["successes"], report["against"]["successes"]) == (1, 0)
    assert [path.name for path in tekne.home.glob("evals/.episodes/*/*/case-1/*")] == ["source.txt"]

    tekne.run("sessions", "delete", session, "--yes")
    assert not any(tekne.home.glob("evals/.episodes/*"))
    assert "From a deleted conversation" in tekne.run("learn").stdout
