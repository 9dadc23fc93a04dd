import json
import random
import re
import unicodedata
from contextlib import closing
from datetime import date

import pytest

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.features.memory.history import HistorySearch
from tekne.features.memory.questions import date_terms
from tekne.runtime.app import App
from tekne.store.history_index import date_term
from tekne.store.session_lines import ImportedSession, store
from tests.support.command import session_of, write
from tests.support.scripted import call

MARCH_3_2025 = 1_741_003_200

FINDS = {
    "北京": "我下个月要去北京出差",
    "회의": "내일 회의는 세 시에 시작합니다",
    "제주도에서는": "제주도를 다녀왔어요",
    "docker": "用Docker部署服务",
    "redis를": "캐시는 Redis로 바꿨다",
    "김치찌개": unicodedata.normalize("NFD", "점심은 김치찌개였다"),
    unicodedata.normalize("NFD", "café"): "Meet me at the Café Noir",
    'cats AND "dogs': "It rains cats and dogs",
    "NEAR(blue-green)": "We use a blue-green rollout",
    "--force-with-lease": "Push with --force-with-lease only",
    "When did I buy the bicycles?": "I bought a bicycle yesterday",
}


def line(name, *contents, **more):
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(contents)]
    return {"id": name, "started_at": MARCH_3_2025, "messages": messages} | more


def bring_in(tekne, *sessions):
    text = "\ufeff" + "".join(f"{json.dumps(each)}\r\n\r\n" for each in sessions)
    return tekne.run("sessions", "import", write(tekne.work / "in.jsonl", text))


def test_each_line_of_input_finds_its_message_in_any_script(tekne):
    bring_in(tekne, *(line(f"s{number}", text) for number, text in enumerate(FINDS.values())))
    questions = "\n".join([*FINDS, "", '" * ( -', "unheard"]) + "\n"
    answers = tekne.run("sessions", "search", "-", "--json", "--limit", 1, input=questions).stdout.splitlines()

    found = [
        [{"session_id": f"s{n}", "role": "user", "text": text, "time": MARCH_3_2025}]
        for n, text in enumerate(FINDS.values())
    ]
    assert list(map(json.loads, answers)) == [*found, [], [], []]


def test_the_model_gets_dated_excerpts_with_neighbours_and_can_read_around_one(tekne, model, use):
    talk = ["Morning.", "Hello.", "What is the wifi password at the cabin?", "It is on the fridge.", "Thanks.", "Bye."]
    bring_in(tekne, line("cabin", *talk), line("theirs", "My cabin wifi is slow", person="telegram:7"))
    found, around, others = use(
        call("session_search", query="cabin wifi"),
        lambda request: call(
            "session_search", session_id="cabin", around_message_id=re.search(r"\[(\d+)\]", request.last)[1]
        ),
        call("session_search", session_id="theirs"),
    )
    assert "2025-03-03" in found and "on the fridge" in found and "slow" not in found
    assert all(text in around for text in talk) and "no conversation" in others
    assert len(model.requests) == 4


def test_a_question_that_shares_only_a_stray_word_has_no_match(tekne, use):
    tekne.add_skill("csv-merge", "Merge files of sales figures.")
    bring_in(tekne, line("cabin", "The new wifi password at the cabin is on the fridge."))
    history, skills = use(
        call("session_search", query="new sourdough bread recipe"),
        call("skills_list", query="bake sourdough bread from files"),
    )
    assert history.startswith("No match") and skills.startswith("No match")


def test_programs_sessions_stay_out_unless_asked_for_and_a_deleted_one_leaves_no_trace(tekne):
    bring_in(tekne, line("job", "quokka", source="cron"), line("agent", "quokka", source="tool"))
    mine = session_of(tekne.ask("A quokka and an axolotl"))

    def found(*flags):
        return {hit["session_id"] for hit in tekne.json("sessions", "search", "quokka", *flags)}

    assert (found(), found("--source", "cron"), len(found("--source", "all"))) == ({mine}, {"job"}, 3)
    assert [each["id"] for each in tekne.json("sessions", "list")] == [mine]
    tekne.run("sessions", "delete", mine, "--yes")
    assert not any(b"axolotl" in path.read_bytes() for path in tekne.home.glob("state.db*"))


def test_an_export_imports_into_another_home_once_and_a_bad_line_imports_nothing(tekne, use):
    use(call("search_files", pattern="한글"))
    exported = tekne.run("sessions", "export").stdout
    tekne.env["TEKNE_HOME"] = str(tekne.root / "other")

    write(tekne.work / "bad.jsonl", exported + '{"id": "x", "started_at": 1, "messages": [{"role": "user"}]}')
    assert "line 2" in tekne.run("sessions", "import", "bad.jsonl", code=1).stderr
    assert "Imported 1 conversation" in bring_in(tekne, json.loads(exported)).stderr
    assert "Imported 0 conversations" in bring_in(tekne, json.loads(exported)).stderr
    assert json.loads(tekne.run("sessions", "export").stdout)["messages"] == json.loads(exported)["messages"]


@pytest.mark.parametrize(
    ("question", "holds", "lacks"),
    [
        ("what did we do on 3 March 2025?", (2025, 3, 3), (2025, 3, 2)),
        ("2025년 3월에 뭐 했지", (2025, 3), (2024, 3)),
        ("昨天说了什么", (2026, 1, 9), (2026, 1, 10)),
        ("2025-02-31", (2025, 2), (2025, 3)),
    ],
)
def test_a_question_may_name_its_time(question, holds, lacks):
    found = date_terms(question, date(2026, 1, 10))
    assert date_term(*holds) in found and date_term(*lacks) not in found


def test_the_index_agrees_with_a_plain_scan_through_any_run_of_changes(tmp_path):
    chance, words, people = random.Random(3), ["okapi", "北京", "회의", "zebra"], ["", "slack:1"]
    with closing(App(Home(tmp_path), FEATURES)) as app:
        sessions, kept = app.sessions, {}
        for step in range(120):
            name = f"s{chance.randrange(8)}"
            if name in kept and chance.random() < 0.25:
                sessions.delete(name)
                del kept[name]
            else:
                person, said = kept.setdefault(name, (chance.choice(people), []))
                said.append(f"{' '.join(chance.sample(words, 2))} n{step}")
                store(sessions, ImportedSession(**line(name, *said, person=person)))
            word, person = chance.choice(words), chance.choice(people)
            expected = {text for whose, said in kept.values() for text in said if whose == person and word in text}
            assert {hit.text for hit in HistorySearch(app, person).search_words(word, 200)} == expected
