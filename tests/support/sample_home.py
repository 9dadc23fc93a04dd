"""A home with twelve days of made-up use, for the dashboard's tests and its image. No figure in it is a result."""

import asyncio
import json
import random
import time
from contextlib import closing
from unittest.mock import patch

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.events import TurnEnded, ignore
from tekne.contracts.extension import Turn
from tekne.contracts.messages import Message, ToolCall, Usage
from tekne.contracts.models import ModelInfo
from tekne.features.learning.episodes import Evidence
from tekne.features.learning.evaluation import TrialRun, evaluate
from tekne.features.learning.outcomes import Outcomes
from tekne.features.learning.records import records as open_records
from tekne.features.learning.write_policy import SkillWritePolicy
from tekne.features.memory import hypotheses
from tekne.features.memory import service as memory
from tekne.features.skills.draft import SkillEdit
from tekne.features.skills.revisions import RevisionOrigin
from tekne.runtime.app import App
from tekne.runtime.options import Options
from tekne.store.transcript import Transcript

SKILLS = {
    "merge-sales-csv": ("Merge monthly sales CSV files into one report.", "월별 매출 파일을 하나의 보고서로 합쳐줘"),
    "deploy-blog": ("Build the Hugo blog and publish it.", "Publish the new post on my blog"),
    "rename-scans": ("按日期重命名扫描的发票。", "把扫描的发票按日期重命名"),
}
BODY = """## When to Use
{}
## Procedure
1. List the inputs: `ls -1 <folder>`
2. Run `awk 'FNR > 1 || NR == 1' <files> > <output>`
## Pitfalls
- The last file may lack a final newline.
## Verification
The header occurs once.
"""
MODEL = ModelInfo("sample", "custom", 8192, is_local=True)


def fill(path):
    chance, now = random.Random(3), time.time()
    with closing(App(Home(path), FEATURES)) as app:
        app.launch = lambda *arguments: None
        for day in range(12):
            with patch("time.time", lambda day=day: now - (11 - day) * 86_400 - 60):
                _live_a_day(app, chance, day)
        records = open_records(app)

        async def attempt(case, revision):
            return TrialRun(
                bool(revision) or case == 3, chance.randrange(3, 6) + 4 * (not revision), chance.randrange(6000, 9000)
            )

        asyncio.run(evaluate(records, records.revisions.head("merge-sales-csv"), None, range(8), attempt))
        draft = SkillWritePolicy(open_records(app)).draft_for(SkillEdit("patch", "deploy-blog"), "")
        draft.put(
            draft.text.replace("final newline.", "final newline.\n- Drafts stay hidden unless `draft: false` is set.")
        )
        records.proposals.add(
            draft, RevisionOrigin("review", "The new post was still a draft."), "skills.write_approval is on"
        )
        for text, target in (
            ("답변은 한국어로, 짧게.", "user"),
            ("The blog is built with Hugo and lives in ~/blog.", "memory"),
        ):
            memory.add_note(app, text, target)
        said = hypotheses.HypothesisEvidence("for", "just give me the command", "day-3-0")
        hypotheses.Hypotheses(app.database, "").suppose("Wants the command first, the explanation after.", said)


def add_run(app, session_id, request, steps, reply="Done. The result is in **report.csv**."):
    with closing(Transcript(app.sessions, session_id, "cli")) as transcript:
        transcript.append(Message("user", request))
        for step in range(steps):
            call = ToolCall(f"call-{step}", "terminal", json.dumps({"command": f"wc -l part-{step}.csv"}))
            output = json.dumps({"output": f"{step + 12} part-{step}.csv", "exit_code": int(step == 1)})
            transcript.append(Message("assistant", tool_calls=(call,)))
            transcript.append(Message("tool", output, tool_call_id=call.id, tool_name=call.name, is_error=step == 1))
        transcript.append(Message("assistant", reply))
        usage = Usage(1500 * steps, 0, 90 * steps, 0.006 * steps)
        turn = Turn(
            transcript.messages, transcript.message_ids, TurnEnded(session_id, reply, "completed", usage), ignore
        )
        app.ledger.record(session_id, "chat", MODEL, usage)
        return open_records(app).episodes.record(turn, transcript.messages, Options())


def _live_a_day(app, chance, day):
    records, policy = open_records(app), SkillWritePolicy(open_records(app))
    for number in range(chance.randrange(4, 8)):
        name = list(SKILLS)[number % min(3, day // 3 + 1)]
        (description, request), head = SKILLS[name], records.revisions.head(name)
        is_worse = bool(head) and "cat <files>" in records.library.get(name).text()
        steps = chance.randrange(3, 6) + 5 * (not head) + 3 * is_worse + 2 * (day < 3)
        episode = add_run(app, f"day-{day}-{number}", request, steps)
        if head:
            records.uses.add(episode, head, "followed")
        evidence = Evidence("check", "failure" if is_worse else "success")
        Outcomes(open_records(app)).settle(episode, evidence if is_worse or chance.random() < 0.7 else None)
        if not head or (day, number) == (7, 0):
            draft = policy.draft_for(SkillEdit("patch" if head else "create", name), "")
            text = f"---\ndescription: {description}\n---\n{BODY.format(description)}"
            draft.put(text.replace("awk 'FNR > 1 || NR == 1'", "cat") if head else text)
            reason = "A shorter command seemed to do." if head else f"Learned from “{request}”."
            policy.commit(draft, RevisionOrigin("review", reason, episode.session_id, episode.id))
        if not head or number == 0:
            app.ledger.record(episode.session_id, "review", MODEL, Usage(3000, 0, 400, 0.015))
    app.database.execute("UPDATE reviews SET state = 'done'")
