"""What a small model is sent."""

import pytest

from tekne.contracts.messages import DATA_MARK
from tekne.models.capabilities import parameters_in, parameters_of
from tests.support.command import eventually, session_of, write
from tests.support.compact import act, allowed
from tests.support.mcp import awkward
from tests.support.scripted import shell
from tests.support.site import Site
from tests.support.terminal import Terminal


def test_all_that_varies_comes_after_a_short_fixed_part(small, model):
    model.otherwise = act(reply="Hello.")
    small.ask("Hi.")
    other = write(small.root / "other" / "AGENTS.md", "Use tabs.").parent
    write(small.home / "SOUL.md", "Talk like a sailor.")
    write(small.home / "memories" / "USER.md", "Is called Jun.")
    small.ask("What day is it today?", cwd=other)
    first, second = model.requests
    assert first["messages"][:-1] == second["messages"][:-1] and first.size < 3000 and not first.tool_names
    assert all(word in second.last for word in ("Use tabs.", "sailor", "Jun", str(other), "Files: AGENTS.md"))
    assert allowed(first) == ["terminal", "tool_search", "reply"]


def test_thinking_is_off_and_sampling_is_cold_unless_thinking_is_asked_for(small, model):
    model.otherwise = act(reply="Hello.")
    small.ask("Hi.")
    small.configure(agent={"reasoning_effort": "high"})
    small.ask("Hi.")
    plain, thinking = model.requests
    assert (plain["reasoning_effort"], plain["temperature"], plain["max_tokens"]) == ("none", 0.1, 1024)
    assert thinking["reasoning_effort"] == "high" and not {"temperature", "max_tokens"} & set(thinking)


def test_it_sees_the_folder_and_the_named_file_with_secrets_masked(small, model):
    write(small.home / ".env", "SHOP_TOKEN=hunter2-hunter2\n")
    write(small.work / "가게.ini", "port = 81\ntoken = hunter2-hunter2\n")
    write(small.work / "old notes" / "a.txt", "private")
    model.script(act(reply="81번이에요."))
    assert small.ask("가게.ini의 포트가 뭐야?").stdout == "81번이에요.\n"
    [request] = model.requests
    assert "Files: 가게.ini, 'old notes/a.txt'\n가게.ini has:\nport = 81\ntoken = [secret:SHOP_TOKEN]" in request.last
    assert "private" not in request.text


def test_with_no_file_tools_it_sees_no_files(small, model):
    write(small.work / "tax.txt", "48,000")
    model.script(act(reply="I cannot read files."))
    small.ask("What is in tax.txt?", "-t", "todo")
    assert "48,000" not in model.requests[0].text and "terminal" not in model.requests[0].text


def test_a_tool_comes_in_when_the_request_calls_for_it_and_its_result_is_marked_as_data(small, model):
    with Site() as site:
        site.pages["/"] = "<p>Prices are up.</p>"
        small.configure(security={"allowed_private_hosts": [site.host]})
        model.script(act(web_extract={"urls": [site.url]}), act(reply="They are up."))
        small.ask(f"Sum up {site.url}")
    first, second = model.requests
    assert '{"web_extract":{"urls":["…"]}}' in first.last and "web_extract" in allowed(first)
    assert second.last.startswith(DATA_MARK) and "Prices are up" in second.last


def test_an_mcp_tool_is_found_and_called(small, model):
    small.configure(mcp_servers={"odd": awkward()})
    model.script(act(tool_search="odd pid"), act(mcp__odd__pid={}), act(reply="There."))
    events = small.events("Ask the odd server.")
    assert "mcp__odd__pid" not in allowed(model.requests[0]) and "mcp__odd__pid" in allowed(model.requests[1])
    assert [each["is_error"] for each in events if each["type"] == "tool_result"] == [False, False]


def test_a_session_moves_between_a_large_and_a_small_model(small, model):
    small.configure(model={"compact": "off"})
    model.script(shell("echo one", timeout=5), "One.", act(terminal="echo two"), act(reply="Two."), "Three.")
    session = session_of(small.ask("First."))
    small.configure(model={"compact": "on"})
    small.ask("Second.", "-r", session)
    small.configure(model={"compact": "off"})
    small.ask("Third.", "-r", session)
    read = [each["content"] for each in model.requests[2]["messages"][-4:-1]]
    assert read == ['{"terminal":"echo one"}', "Output:\none", '{"reply":"One."}']
    assert '"output":"two"' in model.requests[-1].results[1] and "terminal" in model.requests[-1].tool_names


def test_the_fixed_part_is_read_before_the_user_has_typed(small, model):
    model.otherwise = act(reply="Ahoy.")
    terminal = Terminal(small)
    eventually(lambda: model.requests)
    terminal.enter("Hi.")
    terminal.wait_for("Ahoy.")
    early, real = model.requests
    assert early["max_tokens"] == 1 and early["messages"][:-1] == real["messages"][:-1]


def test_a_summary_is_a_short_form(small, model):
    model.when("The record shows", act(facts="The code is 7.", done="Read a lot.", left=""))
    model.script(*(act(reply=f"{n}: " + " ".join(map(str, range(300)))) for n in range(4)), act(reply="7."))
    session = session_of(small.ask("Count."))
    for text in ("More.", "More.", "More.", "/compress", "Well?"):
        small.ask(text, "-r", session)
    assert "Facts: The code is 7.\\nDone: Read a lot." in model.requests[-1].text


@pytest.mark.parametrize(
    ("label", "billions"),
    [
        ("3.1B", 3.1),
        ("30B-A3B", 30),
        ("8x7B", 56),
        ("270M", 0.27),
        ("Qwen3.5-4B-Q4_K_M", 4),
        ("gemma-E4B", 4),
        ("?", 0),
    ],
)
def test_sizes(label, billions):
    assert parameters_in(label) == round(billions * 1e9)


def test_a_files_own_label_goes_before_its_name(tmp_path):
    header = b"GGUF....general.size_label\x08\0\0\0\x03\0\0\0\0\0\0\x0014B\x0f\0"
    assert parameters_of(write(tmp_path / "mine-3b.gguf", header)) == 14e9
    assert parameters_of(write(tmp_path / "mine-3b.gguf", b"GGUF")) == 3e9
