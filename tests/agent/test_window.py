"""Small windows."""

import asyncio
import json
import random
import re

import pytest

from tekne.agent.compaction import compacted
from tekne.agent.summary import digest
from tekne.agent.tokens import tokens_of
from tekne.contracts.messages import Attachment, Message, ToolCall
from tests.support import tiny_model
from tests.support.command import session_of, write
from tests.support.scripted import Refuse, call, shell

SUMMARY = "You summarise a conversation"
PLAN = [{"id": "1", "content": "Print every 청크", "status": "in_progress"}, {"id": "2", "content": "Report back"}]
PRINT_STEP = """import random, sys
step = int(sys.argv[1]); chance = random.Random(step)
words = ["the server was restarted", "서버를 다시 시작했다", "服务器 已经 重新启动", ""][step % 4].split()
text = " ".join(chance.choice(words) if words else chance.randbytes(8).hex() for _ in range(6000))
sys.stdout.buffer.write(text.encode()[:20000].decode(errors="ignore").encode() + b"\\nSTEP %d DONE" % step)
"""
TOO_LONG = Refuse(400, "This model's maximum context length is 128000 tokens. However, you requested 130000 tokens.")


@pytest.mark.external
@pytest.mark.parametrize("summary", ["Several steps were printed.", Refuse(400, "no summaries today")])
def test_sixty_steps_of_20_kb_fit_a_window_of_8192(tekne, model, summary):
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(tiny_model.download() / "tokenizer.json")).compile()

    def count(request):
        said = (f"{m['role']} {m['content']} {json.dumps(m.get('tool_calls', ''))}" for m in request["messages"])
        text = "<|im_end|>\n<|im_start|>".join([json.dumps(request.get("tools", "")), *said])
        return len(tokenizer.encode(text).ids)

    def next_step(request):
        step = max(map(int, re.findall(r"STEP (\d+) DONE", request.text)), default=0) + 1
        return shell(f"python3 step.py {step}") if step <= 60 else re.search(r"code word is (\w+)", request.text)[1]

    write(tekne.work / "step.py", PRINT_STEP)
    tekne.configure(model={"context_length": 8192}, skills={"creation_nudge_interval": 0})
    model.count, model.otherwise = count, next_step
    model.when(SUMMARY, *[summary] * 200)
    run = tekne.ask("The code word is 무지개. Run all sixty steps, then tell me the code word.")

    assert run.stdout == "무지개\n"
    assert len(model.requests) == 61
    assert max(map(count, model.requests + model.background[SUMMARY])) <= 8192 - 512
    assert len(tekne.json("sessions", "show", session_of(run))["messages"]) == 122


def test_compaction_keeps_the_request_and_the_plan_and_survives_resume_and_undo(tekne, model):
    tekne.configure(model={"context_length": 8192}, skills={"creation_nudge_interval": 0})
    model.count = lambda request: request.size // 2
    model.when(SUMMARY, *[Refuse(400)] * 20)
    model.script("Noted.", call("todo", todos=PLAN), *(shell(f"seq {n} 2000") for n in range(6)), "Printed.")
    tekne.ask("My cat is called Bori.")
    run = tekne.ask("Print the 숫자, please.", "-c")

    assert "summary failed" in run.stderr
    for kept in ("Print the 숫자, please.", "1. [in_progress] Print every 청크", "2. [pending] Report back", "Bori"):
        assert kept in model.requests[-1]["messages"][1]["content"]
    assert len(tekne.json("sessions", "show", session_of(run))["messages"]) == 18

    model.script(call("todo"))
    tekne.ask("What is left?", "-c")
    assert "Report back" in model.requests[-1].last
    tekne.run("chat", "-c", input="/undo 2\nAgain")
    assert [message["role"] for message in model.requests[-1]["messages"]] == ["system", "user", "assistant", "user"]
    assert "숫자" not in model.requests[-1].text


def test_a_refusal_for_length_compacts_and_retries_and_so_does_compress(tekne, model):
    model.when(SUMMARY, "They counted.", "They counted again.")
    model.script(*(shell(f"seq {n} 3000") for n in range(3)), TOO_LONG, "Counted.")
    assert tekne.ask("Count").stdout == "Counted.\n"
    refused, retried = model.requests[-2:]
    assert "They counted." in retried.text and len(retried.text) < len(refused.text) / 2

    assert "The history went from" in tekne.run("chat", "-Q", "-c", input="/compress\nAnd?").stdout
    assert "They counted again." in model.requests[-1].text


def test_the_plan_is_repeated_without_changing_what_was_sent(model, use):
    results = use(call("todo", todos=PLAN), *(shell(f"echo {n}") for n in range(8)))
    assert [index for index, result in enumerate(results) if "[in_progress] Print every" in result] == [3, 7]
    assert model.requests[-1]["messages"][:10] == model.requests[4]["messages"]


def test_a_message_that_cannot_fit_is_refused_before_it_is_stored(tekne):
    tekne.configure(model={"context_length": 4096})
    assert "Save it in a file" in tekne.ask("word " * 5000, code=1).stderr
    assert tekne.json("sessions", "list") == []


def random_history(chance):
    def text(most):
        return "".join(chance.choices(["word ", "한글 ", "12", "\n"], k=chance.randrange(1, most)))

    history = []
    for turn in range(chance.randrange(1, 5)):
        history += [Message("assistant", text(200))] * bool(turn)
        request_at = len(history)
        skill = Attachment("skill", "s", text(400))
        history.append(Message("user", f"request {turn} {text(30)}", (skill,), untrusted=chance.random() < 0.2))
        for step in range(chance.randrange(6)):
            calls = [ToolCall(f"{turn}.{step}.{n}", "terminal", text(100)) for n in range(chance.randrange(1, 4))]
            history.append(Message("assistant", tool_calls=tuple(calls)))
            history += [Message("tool", text(1500), tool_call_id=each.id) for each in calls]
    return history, request_at


def test_any_history_compacts_to_a_valid_one_within_its_budget():
    async def summarize(earlier, messages, tokens):
        return digest(messages, tokens)

    chance = random.Random(5)
    for _ in range(200):
        history, request_at = random_history(chance)
        budget = chance.randrange(600, 6000)
        result = asyncio.run(compacted(history, request_at, "the plan", budget, summarize))
        messages = result.messages

        assert tokens_of(messages) <= budget
        assert messages[0].role == "user"
        assert messages[result.request_at].content == history[request_at].content
        assert any(each.untrusted for each in messages) == any(each.untrusted for each in history)
        calls = [call.id for message in messages for call in message.tool_calls]
        assert calls == [message.tool_call_id for message in messages if message.role == "tool"]
