"""A guard that is set while a conversation is open binds its next call. The model is scripted."""

import pytest

from tests.support.command import require_program, write
from tests.support.mcp import awkward
from tests.support.scripted import call, shell
from tests.support.site import Site

SKILL = "---\nname: {}\ndescription: Does {}.\n---\nDo it."


def after(change, step):
    """A step that the model takes once the settings have been changed."""

    def take(request):
        change()
        return step

    return take


def setting(tekne, **sections):
    return lambda: tekne.configure(**sections)


@pytest.mark.parametrize(
    ("before", "tighter", "told"),
    [
        ({}, {"approvals": {"deny": ["rm *"]}}, "approvals.deny"),
        ({"approvals": {"mode": "off"}}, {"approvals": {"mode": "manual"}}, "needs approval"),
        ({}, {"command_allowlist": []}, "needs approval"),
        ({}, {"toolsets": ["file"]}, "turned terminal off"),
        ({}, {"platform_toolsets": {"cli": ["file"]}}, "turned terminal off"),
        ({}, {"terminal": {"backend": "modal"}}, "no terminal backend"),
    ],
)
def test_commands(tekne, use, before, tighter, told):
    first, second = write(tekne.work / "first", ""), write(tekne.work / "second", "")
    tekne.configure(**before or {"command_allowlist": ["rm *"]})
    _, refused = use(shell("rm first"), after(setting(tekne, **tighter), shell("rm second")))
    assert told in refused and second.exists() and not first.exists()


def test_tools_disable_binds_a_sub_agent_and_a_script(tekne, model):
    def disable():
        tekne.run("tools", "disable", "terminal")

    script = call("execute_code", code="from tekne_tools import terminal; print(terminal('touch third'))")
    model.script(
        call("delegate_task", goal="Go."), shell("touch first"), after(disable, shell("touch second")), "Done."
    )
    model.script(script, "Done.")
    tekne.ask("Go.")
    assert "turned terminal off" in model.requests[-1].results[-1]
    assert [each.name for each in tekne.work.iterdir()] == ["first"]


@pytest.mark.external
def test_the_sandbox_closes_round_an_open_conversation(tekne, model):
    require_program("bwrap")
    outside = tekne.root / "user"

    def type_into_the_old_shell(request):
        job = request.results[1].split('"')[3]
        return call("process", action="submit", session_id=job, data=f"touch {outside}/typed")

    model.script(shell(f"touch {outside}/first"), shell("sh", background=True))
    model.script(after(setting(tekne, terminal={"backend": "sandbox"}), shell(f"touch inside {outside}/second")))
    model.script(call("write_file", path=str(outside / "written"), content="x"), type_into_the_old_shell, "Done.")
    assert "now run under `sandbox`" in tekne.ask("Go.").stderr
    assert "no longer takes input" in model.requests[-1].results[-1]
    assert [each.name for each in outside.iterdir()] == ["first"] and (tekne.work / "inside").exists()


def test_a_variable_that_is_no_longer_passed(tekne, use):
    write(tekne.home / ".env", "SHOP_TOKEN=hunter2-hunter2\n")
    tekne.configure(terminal={"env_passthrough": ["SHOP_TOKEN"], "timeout": 60})
    count = shell("echo length=${#SHOP_TOKEN}")
    first, second = use(count, after(setting(tekne, terminal={"env_passthrough": []}), count))
    assert "length=15" in first and "length=0" in second


@pytest.mark.parametrize("tool", ["web_extract", pytest.param("browser_navigate", marks=pytest.mark.external)])
def test_a_site_that_is_no_longer_allowed(tekne, use, tool):
    with Site() as site:
        site.pages["/"] = "<p>Prices are up.</p>"
        tekne.configure(security={"allowed_private_hosts": [site.host], "website_blocklist": {"domains": ["*.*[a-z]"]}})
        step = call(tool, urls=[site.url])
        if tool != "web_extract":
            tekne.configure(browser={"executable": require_program("chromium"), "sandbox": False})
            step = call(tool, url=site.url)
        first, second = use(step, after(setting(tekne, security={"allowed_private_hosts": []}), step))
    assert "Prices are up" in first and "private address" in second


@pytest.mark.parametrize("tighter", [{"enabled": False}, {"tools": {"exclude": ["pid"]}}])
def test_an_mcp_server_or_tool_that_is_turned_off(tekne, use, tighter):
    tekne.configure(mcp_servers={"box": awkward()})
    step = call("mcp__box__pid")
    first, second = use(step, after(setting(tekne, mcp_servers={"box": awkward(**tighter)}), step))
    assert first.isdigit() and "turned mcp__box__pid off" in second


def test_notes_and_skills_that_now_wait_for_approval(tekne, use):
    def writes(name):
        create = call("skill_manage", action="create", name=name, content=SKILL.format(name, name))
        return [call("memory", action="add", target="memory", content=f"Likes {name}"), create]

    on = {"write_approval": True}
    results = use(writes("rowing"), after(setting(tekne, memory=on, skills=on), writes("chess")))
    assert ["approv" in each for each in results] == [False, False, True, True]


def test_a_daily_cap(tekne, model):
    tekne.configure(model={"price": {"input": 10_000, "output": 0}})
    model.script(after(setting(tekne, usage={"daily_cost_cap_usd": 0.5}), shell("true")))
    assert "the daily cap is $0.5" in tekne.ask("Go.", code=1).stderr and len(model.requests) == 1
