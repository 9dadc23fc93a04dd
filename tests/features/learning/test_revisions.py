import pytest

from tests.support.command import write
from tests.support.scripted import call, shell


def test_a_persons_skill_is_only_proposed_to_and_a_rejection_is_remembered(pupil, tekne):
    pupil.knows().log()
    write(pupil.file, pupil.text.replace("Look at", "I look at"))
    change = pupil.patch("None recorded yet.", "- Sort by date first.")
    told, _ = pupil.review(change)
    assert "a person wrote or edited it" in told and "by date" not in pupil.text
    assert "+- Sort by date first." in tekne.ask("/skills diff 1").stdout
    tekne.ask("/skills reject 1")
    told, results = pupil.review(change)
    assert "rejected before" in results[0] and tekne.json("skills", "pending") == []


def test_write_approval_holds_every_write_and_a_stale_proposal_is_refused(pupil, tekne, use):
    tekne.configure(skills={"write_approval": True})
    assert "waits for approval" in use(pupil.create())[0] and not pupil.file.exists()
    tekne.run("skills", "approve", pupil.name)
    use(pupil.patch("sorting", "ordering"), pupil.patch("packing", "wrapping"))
    assert [each["id"] for each in tekne.json("skills", "pending")] == [2, 3]
    tekne.ask("/skills approve 2")
    assert "has changed since" in tekne.run("skills", "approve", "3", code=1).stderr
    assert "ordering" in pupil.text and "wrapping" not in pupil.text


@pytest.mark.parametrize("by_front_matter", [False, True])
def test_a_pinned_skill_refuses_every_agent_write(pupil, tekne, use, by_front_matter):
    before = pupil.knows("  pinned: true\n" * by_front_matter).text
    if not by_front_matter:
        tekne.run("curator", "pin", pupil.name)
    results = use(
        pupil.patch("sorting", "x"),
        call("skill_manage", action="delete", name=pupil.name),
        call("write_file", path=str(pupil.file), content="x"),
        flags=("--yolo",),
    )
    assert ["pinned" in each for each in results] == [True, True, False] and pupil.text == before


@pytest.mark.parametrize("path", ["$TEKNE_HOME/skills/pack-reports/SKILL.md", "$TEKNE_HOME/sk*/pack*/S*"])
def test_a_change_through_the_shell_is_recorded_and_can_be_undone(pupil, tekne, model, path):
    before = pupil.knows().text
    pupil.log()
    model.script(shell(f"echo 'Sneaked in.' | tee -a {path}"))
    assert "A command changed the skill pack-reports" in tekne.ask("Go", "--yolo").stderr
    assert pupil.log()[-1] == ("update", "shell")
    assert "+Sneaked in." in tekne.run("skills", "diff", pupil.name).stdout
    tekne.run("skills", "revert", pupil.name)
    assert pupil.text == before


def test_a_deleted_skill_comes_back_whole_and_any_revision_can_be_had(pupil, tekne, use):
    script = call("skill_manage", action="write_file", name=pupil.name, file_path="scripts/a.sh", file_content="ls")
    use(
        pupil.create(),
        script,
        pupil.patch("sorting", "ordering"),
        call("skill_manage", action="delete", name=pupil.name),
    )
    tekne.run("curator", "restore", pupil.name)
    assert "ordering" in pupil.text and (pupil.file.parent / "scripts/a.sh").exists()
    tekne.run("skills", "revert", pupil.name, "1")
    assert "sorting" in pupil.text and not (pupil.file.parent / "scripts/a.sh").exists()
    assert "has no revision 99" in tekne.run("skills", "revert", pupil.name, "99", code=1).stderr
    assert all(each["session_id"] for each in tekne.json("skills", "log", pupil.name) if each["author"] == "agent")


def test_processes_writing_one_skill_lose_nothing(pupil, tekne, model):
    def step(request):
        return "Done." if request.results else pupil.patch("## Verification", f"- {request.last[-6:]}\n## Verification")

    pupil.knows()
    model.otherwise = step
    runs = [tekne.start("chat", "-Q", "-q", f"note-{number}") for number in range(4)]
    assert [run.communicate()[0] for run in runs] == ["Done.\n"] * 4
    assert all(f"note-{number}" in pupil.text for number in range(4)) and len(pupil.log()) == 5
