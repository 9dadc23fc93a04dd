from tests.support.command import write


def learned(tekne, name, description, pitfall="None recorded yet."):
    body = f"## Procedure\n1. `echo {name}`\n## Pitfalls\n{pitfall}\n"
    text = f"---\nname: {name}\ndescription: {description}\nmetadata:\n  author: Tekne\n---\n{body}"
    return write(tekne.home / "skills" / name / "SKILL.md", text)


def test_unused_learned_skills_go_stale_then_to_the_archive_and_no_others_do(pupil, tekne):
    for name, description in {
        "idle": "Water plants.",
        "pinned": "Feed cats.",
        "job": "Mow.",
        "bundled": "Bake.",
    }.items():
        learned(tekne, name, description)
    tekne.add_skill("mine", "Written by hand.")
    tekne.run("curator", "pin", "pinned")
    tekne.run("bundles", "create", "kit", "--skill", "bundled")
    tekne.run("cron", "create", "every 1h", "Mow", "--skill", "job")
    assert tekne.json("curator", "run") == []

    tekne.configure(curator={"stale_after_days": 0})
    tekne.run("curator", "run")
    assert tekne.json("curator", "status")["stale"] == ["idle"]
    tekne.configure(curator={"archive_after_days": 0, "interval_hours": 0})
    assert [each["skill"] for each in tekne.json("curator", "run", "--dry-run")] == ["idle"]
    tekne.run("curator", "pause")
    assert pupil.news() == ""
    tekne.run("curator", "resume")
    assert "Archived idle" in pupil.news()
    assert sorted(each["name"] for each in tekne.json("skills", "list")) == ["bundled", "job", "mine", "pinned"]
    tekne.run("curator", "restore", "idle")
    assert (tekne.home / "skills/idle/SKILL.md").exists()


def test_a_merge_is_proposed_keeps_the_old_name_and_can_be_undone(pupil, tekne, model):
    kept = learned(tekne, "resize-images", "Resize photos and images for the web.")
    gone = learned(tekne, "resize-photos", "Resize photos and images for the web page.", "- Keep the EXIF rotation.")
    assert "could be merged into resize-images" in tekne.run("curator", "run").stdout
    assert gone.exists() and tekne.json("curator", "run") == []
    tekne.run("skills", "approve", "1")
    assert not gone.exists() and "EXIF" in kept.read_text()
    tekne.ask("Go", "-s", "resize-photos")
    assert '<skill name="resize-images">' in model.requests[-1].last

    tekne.run("curator", "restore", "resize-photos")
    tekne.run("skills", "revert", "resize-images")
    assert gone.exists() and "EXIF" not in kept.read_text()
