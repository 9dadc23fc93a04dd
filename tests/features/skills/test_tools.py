from tests.support.command import write
from tests.support.scripted import call


def test_skills_are_searched_and_read_but_never_beyond_their_folder(tekne, use):
    folder = tekne.add_skill("deploy-blog", "Publish the Hugo blog.", "Run hugo.", folder="web/deploy-blog").parent
    write(folder / "references/hosts.md", "Use the staging host.")
    listed, text, reference, escape = use(
        call("skills_list", query="publishing"),
        call("skill_view", name="deploy-blog"),
        call("skill_view", name="deploy-blog", file_path="references/hosts.md"),
        call("skill_view", name="deploy-blog", file_path="../../../config.yaml"),
    )
    assert "deploy-blog" in listed
    assert "Run hugo." in text and "references/hosts.md" in text
    assert reference == "Use the staging host."
    assert "outside the skill's folder" in escape


def test_a_skill_is_shown_with_its_folder_settings_and_examples(tekne, use):
    front = """description: Brew tea.
trigger: when thirsty
metadata:
  examples: [a cup of sencha]
  hermes:
    related_skills: [bake-scones]
    config:
      - {key: tea.kind, default: black}
      - {key: tea.cups, default: 2}
"""
    text = f"---\n{front}---\nRun ${{HERMES_SKILL_DIR}}/a and ${{TEKNE_SKILL_DIR}}/b in ${{HOME}}."
    folder = write(tekne.home / "skills/tea/SKILL.md", text).parent
    (folder / "out.md").symlink_to(tekne.home / "config.yaml")
    tekne.configure(skills={"config": {"tea": {"kind": "green"}}})
    listed, shown, linked, absolute = use(
        call("skills_list", query="sencha"),
        call("skill_view", name="tea"),
        call("skill_view", name="tea", file_path="out.md"),
        call("skill_view", name="tea", file_path=str(tekne.home / "config.yaml")),
    )
    assert listed == "- tea: Brew tea.\n  Trigger: when thirsty\n  Examples: a cup of sencha"
    assert f"Run {folder.as_posix()}/a and {folder.as_posix()}/b in ${{HOME}}." in shown
    assert "bake-scones" in shown and "tea.kind: green" in shown and "tea.cups: 2" in shown
    assert "outside the skill's folder" in linked and "outside the skill's folder" in absolute


def test_the_agent_creates_patches_and_deletes_a_skill(tekne, use):
    file = tekne.home / "skills/brew-tea/SKILL.md"
    content = "---\nname: Brew Tea\ndescription: Brew green tea: gently.\n---\nSteep 2 minutes."
    use(
        call("skill_manage", action="create", name="Brew Tea", content=content),
        call("skill_manage", action="patch", name="brew-tea", old_string="2 min", new_string="3 min"),
    )
    assert "Steep 3 minutes." in file.read_text()
    use(call("skill_manage", action="delete", name="brew-tea"))
    assert not file.exists()
