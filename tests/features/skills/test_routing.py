import asyncio
import json
import sys
from contextlib import closing

import pytest

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.extension import Request
from tekne.contracts.user import Caller
from tekne.features.skills.status import SkillStatuses
from tekne.runtime.app import App
from tekne.runtime.chat import Chat
from tekne.runtime.options import Options
from tests.support.command import write
from tests.support.scripted import call


def add(tekne, name, description, front="", body="Do it well."):
    text = f"---\nname: {name}\ndescription: {description}\n{front}\n---\n{body}\n"
    return write(tekne.home / "skills" / name / "SKILL.md", text)


def loaded(tekne, *requests):
    lines = tekne.run("skills", "match", "-", "--json", input="\n".join(requests) + "\n").stdout.splitlines()
    return [[each["name"] for each in json.loads(line) if each["load"]] for line in lines]


def converse(tekne, *texts, **options):
    async def run():
        with closing(App(Home(tekne.home), FEATURES)) as app:
            chat = Chat(app, Options(purpose="delegation", **options))
            await chat.open()
            for text in texts:
                await chat.send(Request(text))
            await chat.aclose()

    asyncio.run(run())


def test_every_field_is_searched_in_every_script_and_an_unrelated_request_loads_nothing(tekne):
    add(tekne, "a1", "A procedure for the household that has been handed down. " * 2 + "Descale the espresso boiler.")
    add(tekne, "a2", "Second.", "trigger: when the sourdough starter smells")
    add(tekne, "a3", "Third.", "examples:\n  - 회의록을 요약해줘\n  - 議事録をまとめて")
    add(tekne, "a4", "Fourth.", "metadata:\n  hermes:\n    tags: [bonsai, pruning]")
    add(tekne, "a5", "整理发票并生成报销单")
    add(tekne, "plan", "Lay out the steps before any code changes.")
    add(tekne, "tidy-notes", "Sort them.")
    expected = {
        "descaling my espresso boiler": ["a1"],
        "My sourdough starter is smelly": ["a2"],
        "어제 회의록 요약 부탁해": ["a3"],
        "昨日の議事録をまとめてください": ["a3"],
        "how do I prune a bonsai": ["a4"],
        "帮我把这个月的发票整理一下，做个报销单": ["a5"],
        "tidy-notes로 해줘": ["tidy-notes"],
        "Use the plan skill": ["plan"],
        "Plan a trip to Jeju": [],
        "What is the capital of France?": [],
        "오늘 저녁 뭐 먹을까": [],
        '" OR * NEAR(': [],
        "": [],
    }
    assert dict(zip(expected, loaded(tekne, *expected), strict=True)) == expected
    (best,) = tekne.json("skills", "match", "bonsai pruning")
    assert list(best) == ["name", "score", "load"] and 0 < best["score"] <= 1


def test_a_strong_match_is_loaded_and_said_and_three_at_most(tekne, model):
    for number in range(5):
        add(tekne, f"kiln{number}", "Fire glazed pottery in the kiln.", body=f"Cone {number}.")
    events = tekne.events("fire my glazed pottery")
    assert [each["name"] for each in events if each["type"] == "skill"] == ["kiln0", "kiln1", "kiln2"]
    assert "Cone 2." in model.requests[0].last and "Cone 3." not in model.requests[0].text


def test_routing_learns_for_each_person_and_heeds_standing(tekne, model):
    add(tekne, "merge-csv", "Merge CSV files.", body="Keep one header.")
    request = "지점별 매출 합치기"
    write(tekne.home / ".env", "TELEGRAM_ALLOWED_USERS=7,8\n")
    tekne.configure(gateway={"grants": {"telegram:7": ["private_skills"]}})
    with closing(App(Home(tekne.home), FEATURES)) as app:
        SkillStatuses(app.database).add_request("merge-csv", "지점별 매출을 하나로 합쳐줘", 1, person="telegram:7")
        assert loaded(tekne, request) == [[]]
        converse(tekne, request, caller=Caller("telegram:7", is_owner=False))
        assert "Keep one header." in model.requests[-1].last
        SkillStatuses(app.database).add_request("merge-csv", "지점별 매출을 하나로 합쳐줘", 2)
        assert loaded(tekne, request) == [["merge-csv"]]
        SkillStatuses(app.database).update("merge-csv", label="failing")
        assert loaded(tekne, request, "use merge-csv") == [[], ["merge-csv"]]
        SkillStatuses(app.database).update("merge-csv", label="", person="telegram:7")
        assert loaded(tekne, "use merge-csv") == [[]]
        SkillStatuses(app.database).update("merge-csv", person="")
        SkillStatuses(app.database).withdraw_requests(2)
        assert loaded(tekne, request) == [[]]


def test_a_large_library_leaves_the_prompt_and_its_best_matches_come_with_the_request(tekne, model):
    add(tekne, "geysers", "Predict when a geyser erupts.")
    tekne.ask("Hello")
    for number in range(300):
        add(tekne, f"filler-{number}", f"Procedure number {number} of the archive, for shelf{number}.")
    tekne.ask("I have a long list of questions for my holiday, one being about a geyser")
    tekne.ask("간헐천 분출 시각을 예측해줘")
    small, english, korean = model.requests
    assert "geysers: Predict when a geyser erupts." in small.system
    assert "geysers" not in english.system and "301" in english.system
    assert "geysers: Predict" in english.last and "<skill " not in english.last
    assert english.size < small.size + 500
    assert "with English words" in korean.last and "English" not in english.last


def test_edits_are_noticed_in_a_running_conversation_and_reload_renews_its_prompt(tekne, model):
    path = add(tekne, "kiln", "Fire glazed pottery.", body="Cone 6.")

    def edit(request):
        write(path, path.read_text().replace("Cone 6", "Cone 9"))
        add(tekne, "loom", "Warp a weaving loom.")
        return "Done."

    model.script(edit)
    tekne.run("chat", input="fire glazed pottery\nfire glazed pottery again\n/reload-skills\nHello\n")
    first, second, third = model.requests
    assert "Cone 6." in first.last and "Cone 9." in second.last
    assert second.system == first.system and "loom" not in first.system
    assert "loom: Warp" in third.system


@pytest.mark.skipif(sys.platform == "win32", reason="uses Windows as the other system")
def test_skills_are_offered_only_where_they_are_of_use(tekne, model, use):
    fronts = {
        "x-windows": "platforms: [Windows]",
        "x-unix": "platforms: [linux, macos]",
        "x-needs-terminal": "metadata:\n  hermes:\n    requires_toolsets: [terminal]",
        "x-needs-patch": "metadata:\n  hermes:\n    requires_tools: [patch]",
        "x-without-terminal": "metadata:\n  hermes:\n    fallback_for_toolsets: [terminal]",
        "x-without-patch": "metadata:\n  hermes:\n    fallback_for_tools: [patch]",
        "x-off": "",
        "x-off-here": "",
    }
    for name, front in fronts.items():
        add(tekne, name, "Something.", front)
    tekne.configure(skills={"disabled": ["X_Off"], "platform_disabled": {"cli": ["x-off-here"], "slack": ["x-unix"]}})

    def offered():
        return {name for name in fronts if f"- {name}:" in model.requests[-1].system}

    off, other = use(call("skill_view", name="x-off"), call("skill_view", name="x-windows"), flags=("-t", "file"))
    assert offered() == {"x-unix", "x-needs-patch", "x-without-terminal"}
    assert "is disabled" in off and "only for windows" in other
    tekne.ask("Hello", "-t", "terminal")
    assert offered() == {"x-unix", "x-needs-terminal", "x-without-patch"}
    assert len(tekne.json("skills", "list", "--enabled-only")) == 5


def test_one_run_can_have_folders_of_its_own(tekne, model):
    add(tekne, "kiln", "Fire glazed pottery.", body="The home's way.")
    add(tekne, "loom", "Warp a weaving loom.", body="Count the ends.")
    write(tekne.root / "company/kiln/SKILL.md", "---\ndescription: Fire glazed pottery.\n---\nThe company's way.")
    write(tekne.root / "company/payslips/SKILL.md", "---\ndescription: Issue payslips.\n---\nAsk first.")
    converse(tekne, "fire glazed pottery", "warp the loom", skill_dirs=(str(tekne.root / "company"),))
    assert "The company's way." in model.requests[0].last and "payslips" in model.requests[0].system
    assert "Count the ends." in model.requests[1].last
    assert not any(b"payslip" in path.read_bytes() for path in (tekne.home / "cache").glob("skills.db*"))
    tekne.ask("fire glazed pottery")
    assert "The home's way." in model.requests[-1].last and "payslips" not in model.requests[-1].system
