import pytest
import yaml

from tests.support.command import free_port, write
from tests.support.mcp import awkward


def test_a_server_is_added_tested_listed_and_removed(fresh):
    config = write(fresh.home / "config.yaml", "\ufeff# 내 설정\r\ntimezone: Asia/Seoul\r\n")
    server = awkward()
    added = fresh.run("mcp", "add", "문서", "--env", "A=b=c", "--command", server["command"], "--args", *server["args"])
    assert added.stdout.startswith("문서 works, with 15 tools: pid, env, add")
    assert "# 내 설정" in config.read_text(encoding="utf-8")
    assert yaml.safe_load(config.read_bytes())["mcp_servers"] == {"문서": server | {"env": {"A": "b=c"}}}
    assert fresh.run("mcp", "ls").stdout.splitlines()[1].split()[:3] == ["문서", "ok", "15"]
    assert "--force" in fresh.run("mcp", "add", "문서", "--", "other", code=1).stderr
    assert "Did you mean 문서" in fresh.run("mcp", "remove", "문서들", code=1).stderr
    fresh.run("mcp", "remove", "문서")
    assert fresh.json("mcp", "list") == []
    assert list(fresh.home.glob("cache/mcp/*")) == []


def test_a_token_goes_to_dotenv_and_a_server_that_is_down_is_kept(fresh):
    url = f"http://127.0.0.1:{free_port()}/mcp"
    run = fresh.run("mcp", "add", "my-docs", url, "--auth", "header", input="s3cret-token\n", code=1)
    assert "The MCP server my-docs did not start" in run.stderr
    entry = yaml.safe_load((fresh.home / "config.yaml").read_bytes())["mcp_servers"]["my-docs"]
    assert entry == {"url": url, "headers": {"Authorization": "Bearer ${MCP_MY_DOCS_API_KEY}"}}
    assert "s3cret-token" in (fresh.home / ".env").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a.b", "--", "x"], "cannot be a server's name"),
        (["a"], "either a URL or a command"),
        (["a", "--url", "localhost:3000"], "starts with http://"),
        (["a", "--env", "KEY", "--", "x"], "--env NAME=VALUE"),
        (["a", "--header", "A: b", "--", "x"], "does nothing for this kind"),
    ],
)
def test_a_mistake_in_add_changes_nothing(fresh, arguments, words):
    assert words in fresh.run("mcp", "add", *arguments, code=1).stderr
    assert not (fresh.home / "config.yaml").exists()
