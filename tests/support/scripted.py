"""A scripted model behind a real Chat Completions server on loopback. It proves mechanics, never task quality."""

import contextlib
import itertools
import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tekne.contracts.messages import DATA_MARK

REVIEW = "You review a stretch"
HEARING = "An agent did a task"
_USUAL_ANSWERS = {REVIEW: "Nothing to learn.", HEARING: '{"kind":"chat"}'}


@dataclass
class Call:
    name: str
    arguments: str


@dataclass
class Say:
    text: str = ""
    calls: list = field(default_factory=list)
    reasoning: str = ""
    finish: str = ""
    stall: float = 0
    """Seconds to wait after the text, before the reply ends."""


@dataclass
class Refuse:
    status: int
    message: str = "refused"
    headers: dict = field(default_factory=dict)


def call(tool, /, **arguments):
    return Call(tool, json.dumps(arguments, ensure_ascii=False))


def shell(command, **arguments):
    return call("terminal", command=command, **arguments)


class ModelRequest(dict):
    """A request's JSON body, with its `headers` and the time that it `arrived`."""

    @property
    def system(self):
        return self["messages"][0]["content"]

    @property
    def last(self):
        return self["messages"][-1]["content"]

    @property
    def results(self):
        """What the tools returned, without the line that marks outside text as data."""
        contents = (message["content"] for message in self["messages"] if message["role"] == "tool")
        return [each.removeprefix(DATA_MARK) if isinstance(each, str) else each for each in contents]

    @property
    def tool_names(self):
        return [tool["function"]["name"] for tool in self.get("tools", ())]

    @property
    def text(self):
        return json.dumps(self["messages"], ensure_ascii=False)

    @property
    def size(self):
        """The bytes of messages and tool schemas as compact JSON."""
        parts = (self["messages"], self.get("tools", []))
        return sum(len(json.dumps(part, ensure_ascii=False, separators=(",", ":")).encode()) for part in parts)


class ScriptedModel:
    """Answers each request with the next step of a script.

    A step is a text, a `Call`, a list of calls, a `Say`, a `Refuse`, or a function of the request that returns one.
    When the script has run out, `otherwise` is the step.
    """

    def __init__(self):
        self.models = ["scripted"]
        self.key = ""
        self.otherwise = "Done."
        self.count = lambda request: 100
        """The prompt tokens to report, of which 40 are cached. Each reply is 7 tokens."""
        self.requests = []
        """Those of the conversation. Background work is in `background`, by how its system prompt starts."""
        self.background = {}
        self._scripts = {"": deque()}
        self._ids = itertools.count(1)
        for background in _USUAL_ANSWERS:
            self.when(background)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def reviews(self):
        return self.background[REVIEW]

    def script(self, *steps):
        self._scripts[""].extend(steps)

    def review(self, *steps):
        self.when(REVIEW, *steps)

    def when(self, system_prompt_start, *steps):
        """Keep a separate script for requests whose system prompt starts so."""
        self._scripts.setdefault(system_prompt_start, deque()).extend(steps)
        self.background.setdefault(system_prompt_start, [])

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def step_for(self, request):
        kind = next((start for start in self.background if str(request.system).startswith(start)), "")
        (self.background[kind] if kind else self.requests).append(request)
        script = self._scripts[kind]
        step = script.popleft() if script else _USUAL_ANSWERS.get(kind, self.otherwise)
        step = step(request) if callable(step) else step
        if isinstance(step, Call | list):
            return Say(calls=step if isinstance(step, list) else [step])
        return Say(step) if isinstance(step, str) else step

    def deltas(self, say):
        if say.reasoning:
            yield {"reasoning_content": say.reasoning}
        for start in range(0, len(say.text), 16):
            yield {"content": say.text[start : start + 16]}
        for index, each in enumerate(say.calls):
            half = len(each.arguments) // 2
            function = {"name": each.name, "arguments": each.arguments[:half]}
            opening = {"index": index, "id": f"call_{next(self._ids)}", "type": "function", "function": function}
            yield {"tool_calls": [opening]}
            yield {"tool_calls": [{"index": index, "function": {"arguments": each.arguments[half:]}}]}


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        if self.path != "/v1/models":
            return self._json(404, {"error": "no such route"})
        return self._json(200, {"object": "list", "data": [{"id": name} for name in self.server.model.models]})

    def do_POST(self):
        model, arrived = self.server.model, time.perf_counter()
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if len(body) < int(self.headers.get("Content-Length", 0)):
            raise ConnectionResetError  # The client was killed.
        if self.path != "/v1/chat/completions":
            return self._json(404, {"error": "no such route"})
        if model.key and self.headers["Authorization"] != f"Bearer {model.key}":
            return self._json(401, {"error": {"message": "Incorrect API key provided"}})
        request = ModelRequest(json.loads(body))
        request.headers, request.arrived = self.headers, arrived
        step = model.step_for(request)
        if isinstance(step, Refuse):
            return self._json(step.status, {"error": {"message": step.message}}, step.headers)
        return self._stream(step, model.deltas(step), model.count(request))

    def _stream(self, say, deltas, tokens):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for delta in deltas:
            self._chunk(choices=[{"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}])
        time.sleep(say.stall)
        finish = say.finish or ("tool_calls" if say.calls else "stop")
        self._chunk(choices=[{"index": 0, "delta": {}, "finish_reason": finish}])
        usage = {"prompt_tokens": tokens, "completion_tokens": 7, "total_tokens": tokens + 7}
        self._chunk(choices=[], usage=usage | {"prompt_tokens_details": {"cached_tokens": 40}})
        self.wfile.write(b"e\r\ndata: [DONE]\n\n\r\n0\r\n\r\n")

    def _chunk(self, **fields):
        chunk = {"id": "chat-1", "object": "chat.completion.chunk", "created": 1, "model": "scripted", **fields}
        data = f"data: {json.dumps(chunk)}\n\n".encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def _json(self, status, value, headers=None):
        data = json.dumps(value).encode()
        self.send_response(status)
        for name, text in {"Content-Type": "application/json", "Content-Length": len(data), **(headers or {})}.items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *arguments):
        pass


def finish(*corrected, fault="method", **arguments):
    """A review's last call, which names the turns that were corrections."""
    return call("finish", corrections=[{"turn": turn, "fault": fault} for turn in corrected], **arguments)
