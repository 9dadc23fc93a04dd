"""What a model is told as it codes. The model is scripted."""

import subprocess
import sys

import pytest

from tests.support.command import PNG, require_program, session_of, write
from tests.support.scripted import call, shell


def patch(path, old, new):
    return call("patch", path=path, old_string=old, new_string=new)


def test_an_edit_shows_its_lines(tekne, use):
    write(tekne.work / "a.txt", "".join(f"line {number}\n" for number in range(1, 21)))
    [result] = use(patch("a.txt", "line 10\n", "ten\nand more\n"))
    assert result == "Changed a.txt.\n 8|line 8\n 9|line 9\n-|line 10\n+10|ten\n+11|and more\n 12|line 11\n 13|line 12"


def test_a_syntax_error_is_reported_by_the_edit_that_makes_it(tekne, use):
    cases = {
        "a.py": ("x = 1\ny = (2)\n", "(2)", "(2"),
        "a.json": ('{"x": 1,\n"y": 2}', "2}", "2,}"),
        "a.yaml": ("x: !Ref 1\ny: 2\n", "y: 2", "y: a: b"),
        "a.toml": ('x = 1\ny = "2"\n', '"2"', '"2'),
        "run": ("#!/bin/sh\necho x 'y'\n", "y'", "y"),
    }
    for name, (text, _, _) in cases.items():
        write(tekne.work / name, text)
    harmless = use(*(patch(name, "x", "z") for name in cases))
    breaking = use(*(patch(name, old, new) for name, (_, old, new) in cases.items()))
    already_broken = use(*(patch(name, "z", "w") for name in cases))
    assert not any("syntax" in each or "Error" in each for each in (*harmless, *already_broken))
    assert [each for each in breaking if "line 2" not in each.partition("now has a syntax error")[2]] == []
    assert "new.py now has a syntax error" in use(call("write_file", path="new.py", content="def f(:"))[0]


def test_an_activated_environment_lasts_until_it_is_deactivated_and_no_check_has_it(tekne, model):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tekne.work / "env"], check=True)
    which = "python3 -c 'import sys; print(sys.prefix)'"
    model.script(*map(shell, (". env/bin/activate; export MINE=1", which, "deactivate", which)), "Done.")
    tekne.ask("Go", "--check", 'test -z "$MINE"')
    _, inside, _, outside = model.requests[-1].results
    assert str(tekne.work / "env") in inside and str(tekne.work / "env") not in outside


def test_the_terminals_options_are_in_its_schema(tekne, model):
    tekne.ask("Hi")
    [terminal] = [each["function"] for each in model.requests[0]["tools"] if each["function"]["name"] == "terminal"]
    assert {"pty", "watch_patterns"} <= terminal["parameters"]["properties"].keys()


@pytest.mark.external
def test_the_state_of_git_comes_when_it_changes_and_runs_none_of_the_repositorys_code(tekne, model):
    def git(*arguments):
        subprocess.run(
            [require_program("git"), "-c", "user.name=t", "-c", "user.email=t@t", *arguments],
            cwd=tekne.work,
            check=True,
        )

    def told():
        tekne.ask("Go on", "--resume", session)
        assert model.requests[-1]["messages"][:2] == model.requests[0]["messages"][:2]
        return model.requests[-1].last

    git("init", "-qb", "기능")
    write(tekne.work / "a.py", "1")
    session = session_of(tekne.ask("Hi"))
    assert "[git: on branch 기능; 1 change not committed (?? a.py)]" in model.requests[0].last and "[git" not in told()
    git("add", ".")
    git("commit", "-qm", "A")
    assert "[git: on branch 기능; clean]" in told()
    git("config", "filter.x.clean", "touch ran")
    write(tekne.work / ".gitattributes", "* filter=x")
    write(tekne.work / "a.py", "2")
    assert "[git: on branch 기능]" in told() and not (tekne.work / "ran").exists()


def test_a_subfolders_conventions_come_once_with_the_first_work_there(tekne, model, use):
    write(tekne.home / ".env", "SERVICE_TOKEN=s3cr3t-value-0123456789\n")
    files = {
        "api/AGENTS.md": "Use tabs. s3cr3t-value-0123456789",
        "api/v1/a.py": "",
        "web/CLAUDE.md": "Use pnpm.",
        "node_modules/x/AGENTS.md": "Theirs.",
    }
    for name, text in files.items():
        write(tekne.work / name, text)
    results = use(shell("ls"), call("read_file", path="api/v1/a.py"), shell("ls api/ node_modules/x/"), shell("cd web"))
    assert [("Use tabs" in each, "Use pnpm" in each) for each in results] == [(0, 0), (1, 0), (0, 0), (0, 1)]
    assert "Theirs" not in model.requests[-1].text and "s3cr3t" not in model.requests[-1].text
    assert len({each.system for each in model.requests}) == 1


def test_diff_shows_what_this_conversation_changed(tekne, model, use):
    write(tekne.work / "a.txt", "one\n")
    use(call("write_file", path="other.txt", content="another conversation's"))
    model.script(patch("a.txt", "one", "two"), "Done.", shell("echo three > a.txt; echo '```' > b.md"), "Done.")
    session = session_of(tekne.ask("Edit"))
    tekne.ask("More", "--resume", session)
    shown = tekne.ask("/diff", "--resume", session).stdout
    assert "-one\n+three" in shown and "+```" in shown and "other.txt" not in shown
    assert "three" not in tekne.ask("/diff b.md", "--resume", session).stdout


@pytest.mark.parametrize(
    ("encoding", "header", "name"),
    [
        ("cp949", "이름,금액", "김철수"),
        ("gb18030", "客户名称,销售金额", "北京贸易有限公司"),
        ("utf-16", "이름,금액", "김철수"),
        ("utf-8-sig", "이름,금액", "김철수"),
    ],
)
def test_diff_reads_a_file_as_windows_saved_it(tekne, model, encoding, header, name):
    write(tekne.work / "a.csv", f"{header}\r\n{name},1000\r\n".encode(encoding))
    write(tekne.work / "a.png", PNG)
    model.script(patch("a.csv", "1000", "1500"), shell("echo more >> a.png"), "Done.")
    shown = tekne.ask("/diff", "--resume", session_of(tekne.ask("Edit"))).stdout
    assert f"\n {header}\n-{name},1000\n+{name},1500\na.png: changed\n" in shown


@pytest.mark.parametrize(
    ("query", "answer"),
    [
        ("connect Telegram", "tekne gateway setup"),
        ("add an MCP server", "tekne mcp add"),
        ("change the model", "tekne model"),
        ("cron.md", "tekne cron create"),
    ],
)
def test_the_manual_answers_questions_about_tekne(use, query, answer):
    assert answer in use(call("tekne_manual", query=query))[0]


def test_a_skill_for_another_system_names_the_line_to_change(tekne, use):
    path = write(tekne.home / "skills/x/SKILL.md", "---\nname: x\ndescription: X.\nplatforms: [beos]\n---\nDo it.")
    assert f"`platforms` on line 4 of {path}" in use(call("skill_view", name="x"))[0]
