"""Calls and thoughts that arrive as text. The dialects are those of llama.cpp's, vLLM's and SGLang's parsers."""

import json
import random

import pytest

from tekne.agent.call_markup import markup_start
from tekne.agent.written_calls import written_calls
from tekne.agent.written_stream import TAGS, WrittenStream, split_thought
from tekne.contracts.events import ReasoningDelta, Retracted, TextDelta
from tekne.contracts.messages import Message
from tests.support.scripted import Say, shell

KNOWN = ["terminal", "todo"]
ARGUMENTS = '{"command": "ls"}'
LS = f'{{"name": "terminal", "arguments": {ARGUMENTS}}}'
INVOKE = '<invoke name="terminal"><parameter name="command">ls</parameter></invoke>'
QWEN = "<function=terminal>\n<parameter=command>\nls\n</parameter>\n</function>"
GLM = "<tool_call>terminal\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value></tool_call>"
M3 = "]<]minimax[>["
DIALECTS = [
    f"<tool_call>\n{LS}\n</tool_call>",
    f"<tool_call>\n```json\n{LS}\n```\n</tool_call>",
    f"<tool_call>{LS[:-1]}</tool_call>",
    f"<tool_call>\n{QWEN}\n</tool_call>",
    f"{QWEN}\n</tool_call>",
    f"<seed:tool_call>{QWEN}</seed:tool_call>",
    f"<function_calls>{INVOKE}</function_calls>",
    f"<minimax:tool_call>\n{INVOKE}\n</minimax:tool_call>",
    INVOKE,
    f'{M3}<tool_call>\n{M3}<invoke name="terminal">{M3}<command>ls{M3}</command>{M3}</invoke>\n{M3}</tool_call>',
    '<｜DSML｜ calls>\n<｜DSML｜ invoke name="terminal">\n<｜DSML｜ parameter name="command" string="true">ls'
    "</｜DSML｜ parameter>\n</｜DSML｜ invoke>\n</｜DSML｜ calls>",
    '<function name="terminal"><param name="command"><![CDATA[ls]]></param></function>',
    GLM,
    "<ifm|tool_calls>\n" + GLM.replace("<", "<ifm|").replace("<ifm|/", "</ifm|") + "\n</ifm|tool_calls>",
    f"[TOOL_CALLS]terminal[ARGS]{ARGUMENTS}",
    f"[TOOL_CALLS]terminal[CALL_ID]a1b2c3d4e[ARGS]{ARGUMENTS}",
    f"[TOOL_CALLS] [{LS}]",
    f"[TOOL_REQUEST]{LS}[END_TOOL_REQUEST]",
    f"<TOOLCALL>[{LS}]</TOOLCALL>",
    f"<|tool_call|>[{LS}]",
    f"functools[{LS}]",
    f'<|python_tag|>{{"name": "terminal", "parameters": {ARGUMENTS}}}',
    f"<function=terminal>{ARGUMENTS}</function>",
    f"<|action_start|> <|plugin|>\n{LS}<|action_end|>",
    f'<|START_ACTION|>[{{"tool_call_id": "0", "tool_name": "terminal", "parameters": {ARGUMENTS}}}]<|END_ACTION|>',
    f"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>terminal<｜tool▁sep｜>{ARGUMENTS}<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    f"<｜tool▁call▁begin｜>function<｜tool▁sep｜>terminal\n```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜>",
    f"<|tool_calls_section_begin|><|tool_call_begin|>functions.terminal:0<|tool_call_argument_begin|>{ARGUMENTS}"
    "<|tool_call_end|><|tool_calls_section_end|>",
    f"<|start|>assistant<|channel|>commentary to=functions.terminal <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    '<|tool_call>call:terminal{command:<|"|>ls<|"|>}<tool_call|>',
    "<start_function_call>call:terminal{command:<escape>ls<escape>}<end_function_call>",
    "<|tool_call_start|>[terminal(command='ls')]<|tool_call_end|>",
    '<function_calls>terminal(command="ls")</function_calls>',
]
CALLS = [
    *DIALECTS,
    f"<tool_call>{LS}",
    f"  {LS}\n",
    f"{LS}</tool_call>",
    f"Let me look.\n{LS}",
    f"[{LS}]",
    f"```json\n{LS}\n```",
    f"```\n{LS}\n```",
    '[terminal(command="ls")]',
    'terminal(command="ls")',
    '```tool_code\nterminal(command="ls")\n```',
    "{'name': 'terminal', 'parameters': {'command': 'ls',}}",
    '{"type": "function", "function": {"name": "terminal", "arguments": "{\\"command\\": \\"ls\\"}"}}',
]
LEAD_INS = [
    "I will gather the information first.",
    "I would like to check the date format in `a.csv` first.",
    "I'll open example.txt on this instance:",
    "먼저 파일 형식을 확인하겠습니다.",
    "我先按惯例检查文件格式是否正确。",
]
ASKED_AGAIN = [
    f"A call looks like this:\n<tool_call>{LS}</tool_call>",
    f"Use this format:\n{INVOKE}",
    f"The page says: <tool_call>{LS}</tool_call>",
    f"예를 들면:\n<tool_call>{LS}</tool_call>",
    f"{'So. ' * 100}\n<tool_call>{LS}</tool_call>",
    f"<tool_call>{LS}</tool_call>\nThe folder holds two files.",
    f"{LS} is the request {{body}}",
    '<tool_call>{"name": "terminal", "arguments": {"command": "rm -r /tmp/a',
    '{"name": "terminal", "arguments": {"command": "rm -r /tmp/a',
    f'<tool_call>{LS}</tool_call><tool_call>{{"name": "terminal", "arguments": {{"comm',
    INVOKE.removesuffix("</invoke>"),
    GLM.removesuffix("</tool_call>"),
    "Let me look.\n<tool_call>",
    "ls</arg_value></tool_call>",
    "[terminal(command=open('a').read())]",
    f'<|tools_prefix|>[{{"terminal": {ARGUMENTS}}}]<|tools_suffix|>',
    '<|open|>tools<|sep|><|open|>call tool="terminal" index="1"<|sep|><|close|>call<|sep|><|close|>tools<|sep|>',
    "<newco_tool_use><what>terminal</what></newco_tool_use>",
]
ANSWERS = [
    f"Write `<tool_call>{LS}</tool_call>`",
    f"```xml\n<tool_call>{LS}</tool_call>\n```",
    f"You could send:\n```json\n{LS}\n```",
    f"```json\n{LS}\n```\nThis lists the folder.",
    "<tool_call> tags wrap a call, and Mistral has [TOOL_CALLS] for it.",
    "模型用<tool_call>标签调用工具。",
    '{"name": "Bori", "arguments": {"age": 3}}',
    '{"name": "terminal", "description": "Runs commands", "parameters": {}}',
    '<function name="area"><param name="r">2</param></function>',
    "[1] See <b>this</b>.\n<br>",
    "[todo](https://example.com/?to=me) and terminal(1), to",
    "terminal",
    "[1, 2]",
    "Use <think> tags to think.",
    "It thinks between <think> and\n</think>\nand then answers.",
    "The tag </think> ends it, as does `</think>`.",
    "用</think>结束思考。",
    "```python\nprint(1)\n```",
]


def calls_in(text):
    return [(each.name, json.loads(each.arguments)) for each in written_calls(text, KNOWN)[1]]


@pytest.mark.parametrize("text", CALLS)
def test_a_reply_that_is_a_call_is_read_as_one(text):
    assert calls_in(text) == [("terminal", {"command": "ls"})]


@pytest.mark.parametrize("lead_in", LEAD_INS)
def test_calls_in_any_dialect_run_after_ordinary_words(lead_in):
    for markup in DIALECTS:
        for text in (f"{lead_in}\n{markup}", f"{lead_in} {markup}"):
            assert (written_calls(text, KNOWN)[0], len(calls_in(text))) == (lead_in, 1), text
        assert len(calls_in(f"{markup}\n{markup.removeprefix('functools')}")) == 2, markup


@pytest.mark.parametrize("text", ASKED_AGAIN)
def test_what_may_be_an_example_or_is_not_whole_is_neither_run_nor_an_answer(text):
    assert written_calls(text, KNOWN) == (text, [])
    assert markup_start(text, KNOWN) is not None


@pytest.mark.parametrize("text", ANSWERS)
def test_an_answer_that_shows_or_mentions_markup_is_left_alone(text):
    assert (written_calls(text, KNOWN), markup_start(text, KNOWN), split_thought(text)) == (
        (text, []),
        None,
        ("", text),
    )


@pytest.mark.parametrize(
    "value", ["a < b && c > d", "echo '</tool_call>' `id` \"가\"", "  two\nlines\n", "007", "", "a:{b}"]
)
def test_a_value_arrives_unchanged(value):
    gemma = '<|tool_call>call:terminal{command:<|"|>ls<|"|>}<tool_call|>'
    in_json = f"<tool_call>{LS}</tool_call>".replace('"ls"', json.dumps(value))
    for text in (
        in_json,
        *(form.replace(">ls<", f">{value}<") for form in (INVOKE, GLM, gemma)),
        QWEN.replace("ls", value),
    ):
        assert calls_in(text) == [("terminal", {"command": value})]


def test_a_call_that_is_cut_anywhere_never_runs_with_less_than_was_meant():
    for markup in DIALECTS:
        for end in range(len(markup)):
            assert calls_in(markup[:end]) in ([], [("terminal", {"command": "ls"})]), markup[:end]


def test_scrambled_and_repeated_markup_breaks_nothing():
    chance = random.Random(14)
    for _ in range(1500):
        pieces = [text[chance.randrange(len(text)) :][: chance.randrange(60)] for text in chance.choices(CALLS, k=4)]
        text = "".join(pieces)
        words, calls = written_calls(text, KNOWN)
        assert words == text if not calls else text.lstrip().startswith(words)
    for piece in (
        "<tool_call>",
        "`",
        "[",
        "<function=a><parameter=b>",
        "<tool_call>a\n",
        '<|"|>',
        "</think> ",
        "\n",
        " ",
    ):
        assert written_calls(f"<tool_call>{piece * 50_000}", KNOWN)[1] == []


THOUGHTS = [
    *(f"{opening}Sum them.{closing}" for opening, closing in TAGS.items() if closing),
    "<|channel|>analysis<|message|>Sum them.<|end|><|start|>assistant<|channel|>final<|message|>",
    "\n<think>\nSum them.\n</think>\n\n",
    "<think></think><thought>Sum them.</thought>",
    "Sum them.</think>",
    "Sum them.\n</mm:think>\n\n",
]


@pytest.mark.parametrize("thought", THOUGHTS)
def test_thinking_is_set_apart(thought):
    assert split_thought(f"{thought}Four.") == ("Sum them.", "Four.")


def test_however_it_is_split_the_user_is_left_with_the_words_and_never_the_call_or_the_thought():
    chance = random.Random(6)
    for _ in range(2500):
        body = chance.choice(CALLS + ASKED_AGAIN + ANSWERS)
        thought = chance.choice(["", chance.choice(THOUGHTS)])
        events, rest, expects_thought = [], thought + body, chance.random() < 0.3
        stream = WrittenStream(events.append, KNOWN, starts_in_thought=expects_thought)
        while rest:
            size = chance.choice([1, 2, 7, 50])
            stream.pass_on(TextDelta(rest[:size]))
            rest = rest[size:]
        message = stream.finish(Message("assistant", thought + body))

        voided = max((index + 1 for index, event in enumerate(events) if event == Retracted()), default=0)
        shown, reasoning = (
            "".join(each.text for each in events[voided:] if isinstance(each, kind))
            for kind in (TextDelta, ReasoningDelta)
        )
        assert shown.strip() == message.content[: markup_start(message.content, KNOWN)].strip(), thought + body
        assert bool(message.tool_calls) == (body in CALLS)
        assert message.reasoning == reasoning.strip() == ("Sum them." if thought else "")
        assert not voided or (thought.startswith("Sum") and not expects_thought), thought + body


def test_plain_text_is_not_held_back():
    events = []
    stream = WrittenStream(events.append, KNOWN)
    for piece in ("If a < b, ", "then " * 30, "so."):
        stream.pass_on(TextDelta(piece))
    assert "".join(event.text for event in events) == f"If a < b, {'then ' * 30}so."


def test_written_calls_run_and_only_the_answer_is_printed(tekne, model):
    touch = GLM.replace(">ls<", ">touch ok<")
    model.script(f"I will gather the information first. {touch}", "<mm:think>Sum them.</mm:think>Four.")
    assert tekne.run("chat", "-q", "Go.").stdout.split("\n")[-2:] == ["Four.", ""]
    assert (tekne.work / "ok").exists() and "arg_key" not in model.requests[-1].text


def test_markup_that_cannot_be_run_is_asked_for_again_and_is_not_kept(tekne, model):
    model.script(f"{INVOKE}\nThere are two files.", shell("touch ok"), "Made it.")
    events = tekne.events("Go.")
    assert (events[-1]["reply"], events[-1]["usage"]["output_tokens"]) == ("Made it.", 21)
    assert "it was not run" in model.requests[1].last and "invoke" not in model.requests[2].text
    assert "invoke" not in json.dumps(events) and (tekne.work / "ok").exists()


def test_a_model_that_writes_nothing_but_such_markup_fails_with_what_to_do(tekne, model):
    model.otherwise = "<newco_tool_use><what>terminal</what></newco_tool_use>"
    run = tekne.run("chat", "-q", "Go.", code=1)
    assert "newco" not in run.stdout and "model.tool_mode" in run.stderr and len(model.requests) == 3


def test_an_empty_reply_is_retried_and_then_prompted(tekne, model):
    model.script(shell("echo 4"), Say(reasoning="Hm."), "<think>Hm.</think>\n", "Four.")
    assert tekne.ask("Go.").stdout == "Four.\n"
    _, first, second, third = model.requests
    assert first["messages"] == second["messages"] == third["messages"][:-2] and "was empty" in third.last
