"""The real Paperclip server on loopback, with a scripted model. `make test-paperclip` runs this."""

import os
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import httpx2
import pytest

from tests.support.command import eventually, free_port, require_program
from tests.support.postgres import running_postgres
from tests.support.scripted import Say, call, shell

pytestmark = [pytest.mark.paperclip, pytest.mark.timeout(900)]


@pytest.fixture
def server(tekne):
    if not (install := os.environ.get("PAPERCLIP_INSTALL")):
        pytest.skip("run `make test-paperclip`")
    port = free_port()
    with running_postgres() as database, (tekne.root / "server.log").open("w") as log:
        settings = {
            "DATABASE_URL": database.url,
            "HOST": "127.0.0.1",
            "PORT": str(port),
            "PAPERCLIP_HOME": str(tekne.root / "paperclip"),
            "PAPERCLIP_AGENT_JWT_SECRET": "only-for-this-test-0123456789",
            "PAPERCLIP_MIGRATION_AUTO_APPLY": "true",
            "PAPERCLIP_TELEMETRY_DISABLED": "1",
            "PAPERCLIP_ANNOUNCEMENTS_ENABLED": "false",
        }
        command = [require_program("node"), Path(install, "node_modules/@paperclipai/server/dist/index.js")]
        process = subprocess.Popen(command, env=tekne.env | settings, cwd=tekne.root, stdout=log, stderr=log)
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}/api", trust_env=False, timeout=120) as client:

            def is_up():
                assert process.poll() is None, (tekne.root / "server.log").read_text()
                with suppress(httpx2.HTTPError):
                    return client.get("health").is_success

            eventually(is_up, 300)
            yield client
        process.terminate()
        process.wait()


def test_an_employees_day(server, tekne, model):
    def api(path, body=None):
        response = server.get(path) if body is None else server.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def finished_run(count):
        def latest():
            runs = api(f"companies/{company}/heartbeat-runs")
            return len(runs) >= count and runs[0]["status"] not in ("queued", "running") and runs[0]

        return api(f"heartbeat-runs/{eventually(latest, 120)['id']}")

    root = str(server.base_url).removesuffix("/api/")
    tekne.configure(model={"price": {"input": 1000, "output": 0, "cached": 0}}, learning={"review": False})
    tekne.run("paperclip", "install", "--url", root)
    company = api("companies", {"name": "Acme"})["id"]
    agent = api(f"companies/{company}/agents", {"name": "Clerk", "adapterType": "tekne_local", "adapterConfig": {}})[
        "id"
    ]
    assert api(f"companies/{company}/adapters/tekne_local/test-environment", {"adapterConfig": {}})["status"] == "pass"

    model.script(
        Say("I will add it up.", [shell("echo 5 + 7 | tr -d ' '"), call("paperclip_read_issue")], "Two items."),
        [call("paperclip_list_issues"), call("paperclip_create_sub_issue", title="Keep the receipt")],
        call("paperclip_set_status", status="done", comment="**점심** added up."),
        "The lunch cost 12 dollars.",
    )
    task = {"title": "Add up lunch", "description": "Soup 5, rice 7.", "status": "todo", "assigneeAgentId": agent}
    issue = api(f"companies/{company}/issues", task)
    first = finished_run(1)
    assert first["status"] == "succeeded", first
    _, read, listed, child, closed = model.requests[-1].results
    assert "Soup 5, rice 7." in read and "Add up lunch" in listed and "(backlog)" in child and "(done)" in closed
    assert api(f"issues/{issue['id']}")["status"] == "done"
    assert "**점심** added up." in [each["body"] for each in api(f"issues/{issue['id']}/comments")]
    usage = first["usageJson"]
    assert (usage["inputTokens"], usage["cachedInputTokens"], usage["outputTokens"]) == (240, 160, 28)
    assert eventually(lambda: api(f"companies/{company}/costs/summary")["spendCents"]) == 24

    model.script(call("paperclip_set_status", status="done", comment="Tipped."))
    api(f"issues/{issue['id']}/comments", {"body": "You left out the tip.", "reopen": True})
    second = finished_run(2)
    assert second["sessionIdAfter"] == first["sessionIdAfter"] and second["usageJson"]["inputTokens"] == 120
    assert "You left out the tip." in model.requests[-1].text
    assert "You left out the tip." in eventually(lambda: model.reviews)[0].last

    look_at_the_transcript(f"{root}/{issue['identifier'].partition('-')[0]}/agents/{agent}/runs/{first['id']}", tekne)

    markdown = "---\nname: tipping\ndescription: How Acme tips.\n---\nAlways tip a tenth."
    key = api(f"companies/{company}/skills", {"name": "tipping", "slug": "tipping", "markdown": markdown})["key"]
    entries = api(f"agents/{agent}/skills/sync", {"mode": "replace", "desiredSkills": [key]})["entries"]
    assert {each["key"]: each["state"] for each in entries}[key] == "configured"
    model.script(call("skill_view", name="tipping"), "Nothing to do.")
    api(f"agents/{agent}/heartbeat/invoke", {})
    finished_run(3)
    assert "tip a tenth" in model.requests[-1].results[-1]

    api(f"agents/{agent}/skills/sync", {"mode": "replace", "desiredSkills": []})
    model.script(shell(f"touch {tekne.work}/started; sleep 600"))
    idle = api(f"agents/{agent}/heartbeat/invoke", {})
    eventually((tekne.work / "started").exists)
    assert "routine heartbeat" in model.requests[-1].last and "How Acme tips" not in model.requests[-1].system
    api(f"heartbeat-runs/{idle['id']}/cancel", {})
    assert finished_run(4)["status"] == "cancelled"
    eventually(lambda: "sleep" not in [process.name() for process in tekne.processes()])


def mend_the_worker(route):
    """Paperclip 2026.916.1 assigns to two read-only properties as its worker starts, so no adapter's parser loads."""
    assigned, defined = (
        r"self\.(caches|indexedDB) = _undefined;",
        r'Object.defineProperty(self, "\1", {value: void 0});',
    )
    response = route.fetch()
    route.fulfill(response=response, body=re.sub(assigned, defined, response.text()))


def look_at_the_transcript(url, tekne):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require_program("chromium"))
        page = browser.new_page(viewport={"width": 1400, "height": 1900}, service_workers="block")
        page.route(lambda address: not address.startswith(("http://127.0.0.1", "blob:")), lambda route: route.abort())
        page.route(lambda address: address.startswith("http://127.0.0.1") and "/assets/Ai" in address, mend_the_worker)
        page.goto(url)
        try:
            page.get_by_text("Two items.", exact=True).first.wait_for(timeout=60_000)
            assert '"type":"tool_call"' not in page.inner_text("body")
        finally:
            page.screenshot(path=tekne.root / "transcript.png")
