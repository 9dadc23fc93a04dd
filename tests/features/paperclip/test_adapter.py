"""The adapter under Node, with the real `tekne`, a scripted model and a mock for Paperclip's API."""

import json
import signal
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.command import PROGRAM, eventually, require_program, write
from tests.support.mcp import NPM, npm_program
from tests.support.scripted import Refuse, Say, call, finish, shell
from tests.support.vendor import Vendor

pytestmark = pytest.mark.external

ISSUE = {
    "id": "i1",
    "identifier": "ACME-1",
    "title": "점심 정산",
    "description": "Add up {{agentId}} {{#noTask}}x{{/noTask}}",
}
TOKEN = "run-token-0123456789"


class Office:
    def __init__(self, tekne, api):
        self.tekne, self.api, self.received = tekne, api, []
        api.routes["/api/adapters/install"] = {}
        api.routes["/api/issues/i1"] = api.routes["/api/issues/i1/comments"] = self._record
        tekne.run("paperclip", "install", "--url", api.root)
        self.module = tekne.home / "paperclip/index.js"
        self.env = {name: value for name, value in tekne.env.items() if name != "TEKNE_HOME"}
        self.env |= {"PAPERCLIP_API_URL": api.root, "PAPERCLIP_AGENT_JWT_SECRET": "servers-own-secret"}

    def _record(self, request):
        self.received.append(request)
        return 200, ISSUE | {"issueId": "i1"} | request.body

    def start(self, member, *arguments):
        command = [require_program("node"), Path(__file__).with_name("drive.mjs"), self.module, member]
        with write(self.tekne.root / "arguments.json", json.dumps(arguments)).open() as stdin:
            return subprocess.Popen(command, env=self.env, cwd=self.tekne.work, stdin=stdin, stdout=subprocess.PIPE)

    def call(self, member, *arguments):
        return json.loads(self.start(member, *arguments).communicate()[0])

    def context(self, session=None, context=None, **config):
        return {
            "runId": f"run-{self.api.root}",
            "authToken": TOKEN,
            "agent": {"id": "a1", "companyId": "c1", "name": "Clerk", "adapterConfig": config},
            "runtime": {"sessionParams": session},
            "config": config,
            "context": {"taskId": "i1", "wakeReason": "issue_assigned", "paperclipIssue": ISSUE}
            if context is None
            else context,
        }

    def wake(self, *arguments, **config):
        return self.call("execute", self.context(*arguments, **config))


@pytest.fixture
def office(tekne):
    with closing(Vendor()) as api:
        yield Office(tekne, api)


def test_its_types_hold_against_paperclips_own():
    run = subprocess.run([npm_program("tsc"), "-p", NPM.parents[1]], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_an_issue_is_done_with_exact_usage_and_no_secret_in_reach(office, tekne, model):
    tekne.configure(model={"price": {"input": 1000, "output": 0, "cached": 0}})
    look = shell("env; cat /proc/$PPID/environ; exit 3")
    done = call("paperclip_set_status", status="done", comment="Added up.")
    model.script(Say("", [look], "Hm."), done, "The lunch cost 12 dollars.\u2028")
    run = office.wake(enabledToolsets=["terminal"], env={"MINE": {"type": "plain", "value": "yes"}})
    result = run["result"]
    assert (result["exitCode"], result["errorMessage"], run["stderr"]) == (0, None, "")
    assert (result["summary"], result["costUsd"]) == ("The lunch cost 12 dollars.", 0.18)
    assert result["usage"] == {"inputTokens": 180, "cachedInputTokens": 120, "outputTokens": 21}

    first, seen = model.requests[0], model.requests[1].results[0]
    assert ISSUE["description"] in first.last and "You are Clerk" in first.last
    assert "paperclip_comment" in first.tool_names and "write_file" not in first.tool_names
    assert "MINE=yes" in seen and "API_KEY" not in seen and "JWT_SECRET" not in seen
    (patch,) = office.received
    assert (patch.headers["Authorization"], patch.body["status"]) == (f"Bearer {TOKEN}", "done")
    cards = [(each["kind"], each.get("isError")) for each in run["transcript"] if each["kind"] != "assistant"]
    assert cards == [
        *[("init", None), ("thinking", None), ("tool_call", None), ("tool_result", True)],
        *[("tool_call", None), ("tool_result", False), ("result", False)],
    ]
    assert [each["source"] for each in tekne.json("sessions", "list", "--source", "all")] == ["tool"]


def test_a_session_resumes_a_lost_one_starts_afresh(office, tekne, model):
    model.script(call("paperclip_set_status", status="done"), "First.")
    session = office.wake()["result"]["sessionParams"]
    comment = {"taskId": "i1", "commentId": "m1", "paperclipIssue": ISSUE, "paperclipWakeComment": {"body": "Tip too."}}
    again = office.wake({"session_id": session["sessionId"]}, comment | {"reopenedFrom": "done"})
    assert again["result"]["sessionParams"] == session
    assert "First." in model.requests[-1].text and model.requests[-1].last.endswith("Tip too.")

    fresh = office.wake({"sessionId": "20200101_000000_gone"}, comment)["result"]
    assert fresh["exitCode"] == 0 and fresh["sessionParams"] != session and "점심 정산" in model.requests[-1].last
    unkept = office.wake(session, {}, persistSession=False)["result"]
    assert "sessionParams" not in unkept and "routine heartbeat" in model.requests[-1].last
    assert office.call("sessionCodec.deserialize", {"sessionId": "from"})["result"] is None


@pytest.mark.parametrize(
    ("comment", "judged", "failures"), [("", [], 1), ("Tip too.", [2], 1), ("Thanks, perfect!", [], 0)]
)
def test_reopening_is_a_failure_unless_a_comment_that_faults_nothing_did_it(
    office, tekne, model, comment, judged, failures
):
    tekne.add_skill("lunch-sums", "점심 정산 합계를 낸다.")
    model.script(call("paperclip_set_status", status="done"), "First.")
    tekne.configure(learning={"review": True})
    session = office.wake(extraArgs=["--skills lunch-sums"])["result"]["sessionParams"]
    tekne.run("learn")
    model.review(finish(*judged))
    context = {"taskId": "i1", "paperclipIssue": ISSUE, "paperclipWakeComment": {"body": comment}}
    office.wake(session, context | {"reopenedFrom": "done"})
    tekne.run("learn")
    assert comment in model.reviews[-1].last
    assert tekne.json("skills", "stats", "lunch-sums")[0]["failures"] == failures


def test_the_hermes_adapters_settings_work(office, tekne, model):
    folder = write(tekne.root / "elsewhere/AGENTS.md", "Mind the gap.").parent
    template = "{{#taskId}}Do {{taskTitle}}: {{taskBody}}{{/taskId}}{{#noTask}}Idle{{/noTask}}"
    template += "{{#commentId}}Reply{{/commentId}} as {{agent.name}}"
    model.otherwise = shell("date +%N")
    instructions = str(write(tekne.root / "role.md", "You keep the books."))
    settings = {
        "model": "other",
        "provider": "custom",
        "maxIterations": "2",
        "thinkingEffort": "low",
        "cwd": str(folder),
    }
    run = office.wake(promptTemplate=template, instructionsFilePath=instructions, **settings)
    request = model.requests[0]
    assert request.last.endswith(f"Do 점심 정산: {ISSUE['description']} as Clerk")
    assert (request["model"], request["reasoning_effort"], len(model.requests)) == ("other", "low", 2)
    assert "Mind the gap." in request.system and "You keep the books." in request.system
    assert "limit of 2 turns" in run["result"]["errorMessage"] == run["stderr"].strip()


@pytest.mark.parametrize(
    ("config", "words"),
    [({}, "no such model"), ({"extraArgs": "--nope"}, "--nope"), ({"command": "/no/tekne"}, "Cannot start /no/tekne")],
)
def test_a_real_failure_fails_the_run(office, model, config, words):
    model.script(Refuse(404, "no such model"), Refuse(404, "no such model"))
    assert words in office.wake(**config)["result"]["errorMessage"]
    report = office.call("testEnvironment", {"config": config})["result"]
    assert report["status"] == "fail" and words in json.dumps(report["checks"])


def test_a_denied_command_is_reported_on_the_issue_unless_it_is_listed(office, tekne, model):
    (tekne.work / "old").mkdir()
    model.script(shell("rm -rf old"), "I could not.", shell("rm -rf old"))
    office.wake()
    assert (tekne.work / "old").exists() and "    rm -rf old" in office.received[0].body["body"]
    office.wake(allowedCommands="git push*\nrm -rf old")
    assert not (tekne.work / "old").exists() and len(office.received) == 1


@pytest.mark.parametrize("how", ["cancel", "timeout"])
def test_stopping_ends_the_whole_process_tree(office, tekne, model, how):
    model.script(shell("(setsid sleep 600 >/dev/null 2>&1 &)"), shell("touch started; sleep 600"))
    run = office.start("execute", office.context(timeoutSec=8 if how == "timeout" else 0))
    if how == "cancel":
        eventually((tekne.work / "started").exists)
        run.send_signal(signal.SIGINT)
    result = json.loads(run.communicate()[0])["result"]
    assert result["timedOut"] == (how == "timeout") and result["errorMessage"]
    eventually(lambda: not tekne.processes())


def test_managed_skills_switch_and_teknes_own_are_read_only(office, tekne, model):
    source = write(
        tekne.root / "managed/SKILL.md", "---\nname: expenses\ndescription: File expenses.\n---\nUse form 7."
    )
    config = {
        "paperclipRuntimeSkills": [{"key": "acme/expenses", "runtimeName": "expenses", "source": str(source.parent)}]
    }
    tekne.add_skill("mine", "My own.")
    entries = {
        each["key"]: each for each in office.call("syncSkills", {"config": config}, ["expenses"])["result"]["entries"]
    }
    assert entries["acme/expenses"]["state"] == "configured" and entries["mine"]["readOnly"]
    session = office.wake(**config, paperclipSkillSync={"desiredSkills": ["acme/expenses"]})["result"]["sessionParams"]
    office.wake(session, **config)
    assert ["File expenses." in each.system for each in model.requests] == [True, False]
    assert office.call("detectModel")["result"] == {"model": "scripted", "provider": "custom", "source": "config.yaml"}


def test_the_published_hermes_adapter_runs_tekne_and_resumes(office, tekne, model):
    npm_program("tsc")
    office.module, office.env = NPM.parent / "hermes-paperclip-adapter/dist/server/index.js", tekne.env
    model.script(shell("false"), "First answer.", "Second answer.")
    first = office.wake(hermesCommand=PROGRAM, model="scripted")["result"]
    second = office.wake(first["sessionParams"], hermesCommand=PROGRAM, model="scripted")["result"]
    assert [(each["summary"], each.get("errorMessage")) for each in (first, second)] == [
        ("First answer.", None),
        ("Second answer.", None),
    ]
    assert second["sessionParams"] == first["sessionParams"] and "First answer." in model.requests[-1].text
