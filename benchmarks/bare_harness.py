"""The least that makes a model use a shell: about 150 tokens, one tool, one example, a JSON schema, no guards."""

import json
import time
from contextlib import aclosing, closing
from dataclasses import replace
from pathlib import Path

from benchmarks.scratch_home import Answer
from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.contracts.events import ignore
from tekne.contracts.messages import Message
from tekne.contracts.models import Prompt
from tekne.execution.output import OutputLimit, Spool
from tekne.models.choice import choose_endpoint
from tekne.runtime.app import App
from tekne.runtime.backends import backend_name, open_shell
from tekne.runtime.models import connect
from tekne.runtime.options import Options

MAX_STEPS = 8
SYSTEM = """You do errands with a bash shell in the user's folder. Answer with one JSON object: {"command":"..."} to \
run a command, or {"reply":"..."} when the errand is done. Never answer from memory: run a command first.

Example:
User: How big is song.mp3?
You: {"command":"du -h song.mp3"}
Output: 4.0M song.mp3
You: {"reply":"It is 4.0 MB."}"""
SCHEMA = {
    "anyOf": [
        {"type": "object", "properties": {key: {"type": "string"}}, "required": [key], "additionalProperties": False}
        for key in ("command", "reply")
    ]
}


async def ask_bare(home: Home, request: str, folder: Path) -> Answer:
    """The time leaves out starting a process and reaching the server."""
    with closing(App(home, FEATURES)) as app:
        endpoint = replace(choose_endpoint(app.config), compact="off", reasoning_effort="none", max_tokens=256)
        sampling = {"temperature": 0.2}
        options = {"options": {"num_ctx": endpoint.window, "num_predict": 256} | sampling}
        model = await connect(app, replace(endpoint, extra_body=options if endpoint.wire == "ollama" else sampling))
        shell = open_shell(app, Options(), backend_name(app), folder)
        messages, calls, started = [Message("user", request)], [], time.monotonic()
        async with aclosing(model), aclosing(shell.backend):
            for _ in range(MAX_STEPS):
                reply = await model.complete(Prompt(SYSTEM, messages, schema=SCHEMA), ignore)
                if reply.finish != "stop":
                    break
                if "reply" in (action := json.loads(reply.message.content, strict=False)):
                    return Answer(action["reply"], calls, time.monotonic() - started)
                calls.append(action["command"])
                output = Spool(OutputLimit(2000, home.cache / "output"))
                await shell.run(action["command"], output, 20)
                messages += [reply.message, Message("user", f"Output: {output.finish().strip()}")]
        return Answer("", calls, time.monotonic() - started, completed=False)
