"""Real servers from npm. The model is scripted."""

import contextlib
import subprocess

import pytest

from tests.support.command import eventually, write
from tests.support.mcp import everything_over, five_servers, npm, npm_program
from tests.support.scripted import call

pytestmark = pytest.mark.external


def test_the_reference_server_over_stdio(tekne, model, use):
    tekne.configure(
        mcp_servers={"all": npm("mcp-server-everything"), "bare": npm("mcp-server-everything", resources=False)}
    )
    total, picture, weather, resources, resource, prompts, prompt, refused, none = use(
        call("mcp__all__get-sum", a=2, b="40"),
        call("mcp__all__get_tiny_image"),
        call("mcp__all__get_structured_content", location="Chicago"),
        call("mcp__all__list_resources"),
        call("mcp__all__read_resource", uri="demo://resource/dynamic/text/7"),
        call("mcp__all__list_prompts"),
        call("mcp__all__get_prompt", name="args-prompt", arguments={"city": "부산"}),
        call("mcp__all__read_resource", uri="demo://nothing"),
        call("mcp__bare__list_resources"),
    )
    assert "42" in total
    assert "[image/png, saved as" in picture
    assert "data:image/png;base64," in model.requests[-1].text
    assert weather.count("humidity") == 1
    assert "demo://resource/dynamic/text/{resourceId}" in resources
    assert "Resource 7" in resource
    assert '"name":"args-prompt"' in prompts
    assert "부산" in prompt
    assert "demo://nothing not found" in refused
    assert "Unknown tool" in none
    eventually(lambda: not tekne.processes(), 10)


def test_http_and_sse_and_a_server_that_restarts(tekne, use):
    with everything_over("sse", tekne) as old, contextlib.ExitStack() as running:
        new = running.enter_context(everything_over("streamableHttp", tekne))
        servers = {
            "new": {"url": f"http://127.0.0.1:{new}/mcp"},
            "old": {"transport": "sse", "url": f"http://127.0.0.1:{old}/sse"},
            "mislabelled": {"type": "http", "url": f"http://127.0.0.1:{old}/sse"},
        }
        tekne.configure(mcp_servers=servers)

        def after_restart(_):
            running.close()
            running.enter_context(everything_over("streamableHttp", tekne, new))
            return call("mcp__new__echo", message="again")

        def after_stop(_):
            running.close()
            return call("mcp__new__echo", message="anyone?")

        def after_return(_):
            running.enter_context(everything_over("streamableHttp", tekne, new))
            return call("mcp__new__echo", message="back")

        greetings = (call(f"mcp__{name}__echo", message=f"안녕 {name}") for name in servers)
        *echoes, again, down, back = use(*greetings, after_restart, after_stop, after_return)
    assert all(f"Echo: 안녕 {name}" in echo for name, echo in zip(servers, echoes, strict=True))
    assert "Echo: again" in again
    assert "Error: The MCP server new" in down
    assert "Echo: back" in back


def test_five_servers_add_little_to_the_prompt_and_read_korean_files(tekne, model, use):
    write(tekne.work / "보고서.md", "# 분기 보고서\n\n매출이 12% 늘었습니다.\n")
    document = tekne.work / "보고서.hwpx"
    subprocess.run(
        [npm_program("kordoc"), "generate", "보고서.md", "-o", document], cwd=tekne.work, env=tekne.env, check=True
    )
    tekne.ask("Go.")
    without = model.requests[-1].size
    tekne.configure(mcp_servers=five_servers(tekne))
    assert sum(len(each["tools"]) for each in tekne.json("mcp", "test")) >= 75
    tekne.ask("Create a GitHub issue, then read the text file and search the knowledge graph")
    assert "mcp__github__create_issue(" in model.requests[-1].last
    assert model.requests[-1].size - without <= 2000
    assert model.requests[-1].size <= 9000

    found, parsed, read, outside = use(
        call("tool_search", query="HWP 문서 파싱"),
        call("mcp__kordoc__parse_document", file_path=str(document)),
        call("mcp__files__read_text_file", path=str(tekne.work / "보고서.md")),
        call("mcp__files__read_text_file", path=str(tekne.home / "config.yaml")),
    )
    assert '"name":"mcp__kordoc__parse_document"' in found
    assert "매출이 12% 늘었습니다." in parsed
    assert "# 분기 보고서" in read
    assert "Access denied" in outside
