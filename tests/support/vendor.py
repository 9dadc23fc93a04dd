"""A mock for a vendor's API on loopback, in all four wire formats, written from their documents and SDKs."""

import contextlib
import itertools
import json
import threading
from collections import deque
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

from tests.support.scripted import Call, Refuse, Say

API_MODES = {
    "chat_completions": "chat_completions",
    "messages": "anthropic_messages",
    "responses": "codex_responses",
    "ollama": "ollama",
}
_ids = itertools.count(1)


@dataclass
class Received:
    path: str
    headers: dict
    body: dict


@dataclass
class Fault:
    """`say`, damaged at the fraction `at` of its bytes."""

    say: Say
    kind: str
    at: float


def pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def chat_completions(say):
    deltas = [{"role": "assistant"}, *({"reasoning_content": piece} for piece in pieces(say.reasoning))]
    deltas += [{"content": piece} for piece in pieces(say.text)]
    for index, call in enumerate(say.calls):
        opening = {"id": f"functions.{call.name}:{next(_ids)}", "type": "function", "function": {"name": call.name}}
        deltas.append({"tool_calls": [{"index": index, **opening}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": p}}]} for p in pieces(call.arguments)]
    head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m"}
    for delta in deltas:
        yield head | {"choices": [{"index": 0, "delta": delta}]}
    finish = {"refusal": "content_filter"}.get(say.finish, say.finish) or ("tool_calls" if say.calls else "stop")
    yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]}
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107}
    yield head | {"choices": [], "usage": usage | {"prompt_tokens_details": {"cached_tokens": 40}}}


def messages(say):
    usage = {"input_tokens": 50, "cache_creation_input_tokens": 10, "cache_read_input_tokens": 40, "output_tokens": 1}
    start = {"id": "m", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    yield {"type": "message_start", "message": start}
    yield {"type": "ping"}
    blocks = []
    if say.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(say.reasoning)]
        signed = [*deltas, {"type": "signature_delta", "signature": "signed"}]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, signed))
    if say.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": p} for p in pieces(say.text)]))
    for call in say.calls:
        block = {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": call.name, "input": {}}
        blocks.append((block, [{"type": "input_json_delta", "partial_json": p} for p in pieces(call.arguments)]))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    stop = {"length": "max_tokens"}.get(say.finish, say.finish) or ("tool_use" if say.calls else "end_turn")
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}
    yield {"type": "message_stop"}


def responses(say):
    response = {"id": "r", "object": "response", "created_at": 1, "model": "m", "output": [], "tools": []}
    yield {"type": "response.created", "response": response}
    items = []
    if say.reasoning:
        summary = [{"type": "summary_text", "text": say.reasoning}]
        item = {"type": "reasoning", "summary": summary, "encrypted_content": "sealed"}
        items.append((item, {"summary": []}, "reasoning_summary_text", say.reasoning))
    if say.text:
        content = [{"type": "output_text", "text": say.text, "annotations": []}]
        item = {"type": "message", "role": "assistant", "status": "completed", "content": content}
        items.append((item, {"content": [content[0] | {"text": ""}]}, "output_text", say.text))
    for call in say.calls:
        item = {"type": "function_call", "call_id": f"call_{next(_ids)}", **vars(call)}
        items.append((item, {"arguments": ""}, "function_call_arguments", call.arguments))
    for index, (item, empty, kind, text) in enumerate(items):
        item["id"] = f"item_{next(_ids)}"
        place = {"output_index": index, "item_id": item["id"], "content_index": 0, "summary_index": 0, "logprobs": []}
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        yield from ({"type": f"response.{kind}.delta", "delta": piece, **place} for piece in pieces(text))
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    usage = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 40}, "output_tokens": 7}
    reason = {"length": "max_output_tokens", "refusal": "content_filter"}.get(say.finish)
    end = {"output": [each[0] for each in items], "usage": usage, "incomplete_details": reason and {"reason": reason}}
    yield {"type": "response.incomplete" if reason else "response.completed", "response": response | end}


def ollama(say):
    parts = [{"thinking": piece} for piece in pieces(say.reasoning)] + [{"content": p} for p in pieces(say.text)]
    parts += [{"tool_calls": [{"function": {"name": c.name, "arguments": json.loads(c.arguments)}}]} for c in say.calls]
    yield from ({"model": "m", "message": {"role": "assistant", "content": ""} | part, "done": False} for part in parts)
    yield {"done": True, "done_reason": say.finish or "stop", "prompt_eval_count": 100, "eval_count": 7}


_STREAMS = {"/chat/completions": chat_completions, "/messages": messages, "/responses": responses, "/api/chat": ollama}


def framed(events, stream):
    lines = [(event.get("type"), json.dumps(event, ensure_ascii=False)) for event in events]
    if stream is ollama:
        return "".join(f"{data}\n" for _, data in lines).encode()
    lines += [(None, "[DONE]")] * (stream is chat_completions)
    return "".join(f"{f'event: {kind}' if kind else ': here'}\ndata: {data}\n\n" for kind, data in lines).encode()


class Vendor:
    """Answers model calls from `steps`, each a text, `Call`, `Say`, `Refuse`, `Fault` or a tuple of raw events.

    A step may also be a function of the request's body that returns one. `otherwise` follows the last.
    `routes` maps other paths to JSON, or to a function of the request that returns a status and JSON.
    """

    def __init__(self):
        self.steps = deque()
        self.otherwise = "Done."
        self.routes = {}
        self.calls = []
        self.closed = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.vendor = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *steps):
        self.steps.extend(steps)

    def close(self):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        vendor, path = self.server.vendor, self.path.partition("?")[0]
        text = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        received = Received(path, self.headers, json.loads(text) if text.startswith("{") else dict(parse_qsl(text)))
        stream = next((stream for end, stream in _STREAMS.items() if path.endswith(end)), None)
        if not stream:
            answer = vendor.routes.get(path, lambda _: (404, {"error": "no such route"}))
            return self._json(*(answer(received) if callable(answer) else (200, answer)))
        vendor.calls.append(received)
        step = vendor.steps.popleft() if vendor.steps else vendor.otherwise
        step = step(received.body) if callable(step) else step
        if isinstance(step, Refuse):
            return self._json(step.status, {"error": {"message": step.message}}, step.headers)
        step = Say(step) if isinstance(step, str) else Say(calls=[step]) if isinstance(step, Call) else step
        fault = step if isinstance(step, Fault) else Fault(step, "", 1)
        data = framed(step if isinstance(step, tuple) else stream(fault.say), stream)
        self._begin(200, {"Content-Type": "application/x-ndjson" if stream is ollama else "text/event-stream"})
        at = int(len(data) * fault.at)
        self.wfile.write(data[:at] + b"\x00\xff\n}" + data[at + 3 :] if fault.kind == "garble" else data[:at])
        return fault.kind == "stall" and vendor.closed.wait(30)

    do_GET = do_PATCH = do_POST  # noqa: N815

    def _json(self, status, value, headers=None):
        self._begin(status, {"Content-Type": "application/json", **(headers or {})})
        self.wfile.write(json.dumps(value).encode())

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass
