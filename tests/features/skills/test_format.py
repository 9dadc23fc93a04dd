import random
import re

import pytest
from skills_ref import validate as reference_errors

from tekne.features.skills.format import parse
from tekne.features.skills.validation import validate
from tests.support.command import write

GOOD = "---\nname: {0}\ndescription: Brew tea.\n---\n\nSteep it.\n"
IMPERFECT = {
    "bom/SKILL.md": "\ufeff" + GOOD.format("bom"),
    "crlf/SKILL.md": GOOD.format("crlf").replace("\n", "\r\n"),
    "blank/SKILL.md": "\n\n" + GOOD.format("blank"),
    "lower/skill.md": GOOD.format("lower"),
    "some-folder/SKILL.md": GOOD.format("Other Name"),
    "cjk/SKILL.md": GOOD.format("차 끓이기"),
    "colon/SKILL.md": "---\nname: colon\ndescription: Brew tea: gently.\n---\nSteep it.",
    "bare/SKILL.md": "# Tea\n\nBrew tea.\n",
}


def test_imperfect_files_load_and_a_bad_one_hides_no_other(tekne):
    root = tekne.home / "skills"
    for path, text in IMPERFECT.items():
        write(root / path, text)
    write(root / "cp949/SKILL.md", GOOD.format("차").encode("cp949"))
    write(root / "huge/SKILL.md", "x" * 2_000_001)
    (root / "folder/SKILL.md").mkdir(parents=True)
    listed = {each["name"]: each["description"] for each in tekne.json("skills", "list")}
    names = ("bom", "crlf", "blank", "lower", "Other Name", "차 끓이기", "bare")
    assert listed == dict.fromkeys(names, "Brew tea.") | {"colon": "Brew tea: gently."}
    warnings = tekne.run("skills", "list").stderr
    for expected in ("is not UTF-8", "over the limit", "is not a file", "colon/SKILL.md, line 3", "has no description"):
        assert expected in warnings
    assert len(warnings.splitlines()) == 5
    assert "Steep it." in tekne.run("skills", "show", "차-끓이기").stdout


def test_categories_links_and_external_folders(tekne):
    root, elsewhere = tekne.home / "skills", tekne.root / "user/more"
    tekne.add_skill("deep", "Deep.", folder="a/b/deep")
    tekne.add_skill("inner", "Inside another.", folder="a/b/deep/inner")
    for skipped in ("a/b/deep/references/x", ".archive/x", "a/node_modules/x"):
        tekne.add_skill("skipped", "No.", folder=skipped)
    write(tekne.root / "linked/SKILL.md", GOOD.format("linked"))
    (root / "linked").symlink_to(tekne.root / "linked")
    (root / "a/loop").symlink_to(root)
    claims = "trust: builtin\nmetadata:\n  author: Tekne\n  hermes:\n    category: drinks\n---\n\nS"
    write(elsewhere / "outer/SKILL.md", GOOD.format("outer").replace("---\n\nS", claims))
    tekne.configure(skills={"external_dirs": ["~/more", "~nobody9/gone"]})
    found = [(each["name"], each["category"], each["source"]) for each in tekne.json("skills", "list")]
    assert found == [
        ("deep", "a/b", "local"),
        ("inner", "a/b/deep", "local"),
        ("linked", "", "local"),
        ("outer", "drinks", "local"),
    ]
    assert re.fullmatch(r"Warning: skills.external_dirs names .*gone, .*\n", tekne.run("skills", "list").stderr)


def test_a_damaged_index_is_rebuilt(tekne):
    tekne.add_skill("tea", "Brew tea.")
    write(tekne.home / "cache/skills.db", "not a database" * 100)
    assert [each["name"] for each in tekne.json("skills", "match", "brewing")] == ["tea"]


def test_a_name_clash_is_reported_and_both_can_be_read(tekne):
    tekne.add_skill("deploy", "The copy.", "Second.", folder="a/copy")
    tekne.add_skill("deploy", "The real one.", "First.", folder="web/deploy")
    assert re.search(r"copy/SKILL.md is not offered: .*web/deploy", tekne.run("skills", "list").stderr)
    assert "First." in tekne.run("skills", "show", "deploy").stdout
    assert "Second." in tekne.run("skills", "show", "a/copy").stdout


@pytest.mark.parametrize(
    ("header", "line", "words"),
    [
        ("name: Tea\ndescription: Brew.", 2, "folder `tea`"),
        ("name: coffee\ndescription: Brew.", 2, "the folder is `tea`"),
        ("name: tea", 2, "no description"),
        ("description: Brew.", 2, "Add `name: tea`"),
        ("name: tea\ndescription: Brew: gently.", 3, "not valid YAML"),
        (f"name: tea\ndescription: {'x' * 1025}", 3, "1,025 characters"),
        ("name: tea\ndescription: Brew.\ntrigger: thirst", 4, "under `metadata:`"),
        ("name: tea\ndescription: Brew.\nmetadata:\n  tags: [a, b]", 5, "[brackets]"),
        ("name: tea\ndescription: 'Brew --- gently.'", 3, "three hyphens"),
    ],
)
def test_validation_names_the_line_and_agrees_with_the_standard(tmp_path, header, line, words):
    path = write(tmp_path / "tea/SKILL.md", f"---\n{header}\n---\nSteep.")
    (problem,) = validate(path)
    assert (problem.line, problem.level) == (line, "error")
    assert words in f"{problem.problem} {problem.fix}"
    assert reference_errors(path.parent)


def test_a_new_skill_meets_the_standard_and_validate_fails_once_it_does_not(tekne):
    tekne.run("skills", "new", "Brew Tea", "-d", "차: 끓이기 --- #1", "--category", "drinks")
    path = tekne.home / "skills/drinks/brew-tea/SKILL.md"
    assert reference_errors(path.parent) == []
    assert tekne.json("skills", "validate") == []
    assert "already" in tekne.run("skills", "new", "brew-tea", code=1).stderr
    assert "cannot be a skill's name" in tekne.run("skills", "new", "../out", code=1).stderr
    write(path, path.read_text(encoding="utf-8").replace("name: brew-tea", "name: brew-tea\npinned: true"))
    for target in ("brew-tea", path.parent):
        assert tekne.run("skills", "validate", target, code=1).stdout.startswith(f"{path}:3: error: `pinned`")


def test_no_damage_to_a_file_makes_reading_or_validating_it_fail(tmp_path):
    whole = (
        "---\nname: tea\ndescription: >\n  Brew tea.\nrequired_environment_variables:\n  - name: KEY\n"
        "metadata:\n  hermes:\n    tags: [a, b]\n    examples:\n      - 차: 끓여\n---\nSteep it.\n"
    )
    chance = random.Random(4)
    for _ in range(400):
        text = list(whole)
        for _ in range(chance.randint(1, 4)):
            text[chance.randrange(len(text) - 15)] = chance.choice(["", *":-[]{}&*!|>'\"\t\n#\0%", "!!int ", "? "])
        document = parse("".join(text))
        assert document.body.endswith("Steep it.")
        assert all(isinstance(each, str) for each in (document.name, document.description, *document.examples))
        assert all(variable.name.isidentifier() for variable in document.variables)
        problems = validate(write(tmp_path / "tea/SKILL.md", "".join(text)))
        assert all(1 <= each.line <= text.count("\n") + 2 for each in problems)
