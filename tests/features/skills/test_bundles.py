from tests.support.command import write


def test_a_bundle_loads_all_of_its_skills_with_its_instruction(tekne, model):
    names = ["one", "two", "three", "four"]
    for name in names:
        tekne.add_skill(name, "Unrelated.", f"Step {name}.")
    flags = [word for name in (*names, "absent") for word in ("--skill", name)]
    created = tekne.run("bundles", "create", "Ship It", *flags, "-d", "배포: 전부", "-i", "Be brief.")
    assert "no skill `absent`" in created.stderr
    assert tekne.json("bundles", "show", "ship-it")["description"] == "배포: 전부"
    run = tekne.run("chat", input="/ship-it the new release\n")
    sent = model.requests[0].last
    assert all(f"Step {name}." in sent for name in names)
    assert "Be brief." in sent and sent.endswith("the new release")
    assert "goes without it" in run.stderr


def test_bundles_are_files_that_may_be_linked_and_a_bad_one_hides_no_other(tekne):
    shared = write(tekne.root / "shared.yml", "\ufeffSkills:\r\n  - one\r\n")
    write(tekne.home / "skill-bundles/broken.yaml", "skills: [")
    (tekne.home / "skill-bundles/team.yaml").symlink_to(shared)
    assert [(each["name"], each["skills"]) for each in tekne.json("bundles", "list")] == [("team", ["one"])]
    assert "broken.yaml, line" in tekne.run("bundles", "list").stderr
    for arguments, words in (
        (("team", "-s", "two"), "--force"),
        (("empty",), "at least one skill"),
        (("../up", "-s", "two"), "cannot be a bundle's name"),
        (("help", "-s", "two"), "is a command"),
    ):
        assert words in tekne.run("bundles", "create", *arguments, code=1).stderr
    tekne.run("bundles", "delete", "team")
    assert shared.exists() and tekne.json("bundles", "list") == []
