"""Two plug-ins from PyPI, unchanged, with a scripted model."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.command import write
from tests.support.scripted import shell

# The plug-in calls this program, which is not on PyPI. It rewrites `git`, and otherwise tells what it was asked to run.
RTK = """#!/bin/sh
case "$1 $2" in
    "rewrite git"*) echo "rtk $2" ;;
    rewrite*) exit 1 ;;
    *) echo "condensed: $*" ;;
esac
"""


@pytest.fixture
def collector():
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            for resource in (
                ExportTraceServiceRequest.FromString(body).resource_spans if self.path == "/v1/traces" else ()
            ):
                spans.extend(span for scope in resource.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", spans
        server.shutdown()


@pytest.mark.skipif(sys.platform == "win32", reason="The mock of rtk is a shell script.")
def test_rtk_hermes_rewrites_commands_and_answers_its_slash_command(tekne, model):
    write(tekne.root / "bin" / "rtk", RTK).chmod(0o755)
    tekne.env["PATH"] = f"{tekne.root / 'bin'}:{tekne.env['PATH']}"
    tekne.run("plugins", "enable", "rtk-rewrite")
    model.script(shell("git status"), shell("echo plain"), "Done.")
    events = [json.loads(line) for line in tekne.run("chat", "--json", input="Go.\n/rtk stats\n").stdout.splitlines()]

    assert [json.loads(each)["output"] for each in model.requests[-1].results] == ["condensed: git status", "plain"]
    assert "rtk git status" in next(each["note"] for each in events if each["type"] == "tool_result")
    assert json.loads(events[-1]["reply"]).items() >= {"attempted": 2, "rewritten": 1}.items()


def test_otel_tracing_sends_a_tree_of_spans(tekne, model, collector):
    url, spans = collector
    settings = f"HERMES_OTEL_EXPORTER=otlp\nOTEL_EXPORTER_OTLP_ENDPOINT={url}\nHERMES_OTEL_LOG_FILE=\n"
    write(tekne.home / ".env", f"{settings}TIDES_TOKEN=tk-51c9e7a2d4f6\n")
    write(tekne.work / "a.txt", "tk-51c9e7a2d4f6")
    tekne.run("plugins", "enable", "otel_tracing")
    model.script(shell("cat a.txt"), "Done.")
    session = tekne.events("Go.")[-1]["session_id"]

    names = {span.span_id: span.name for span in spans}
    assert sorted((span.name, names.get(span.parent_span_id, "")) for span in spans) == [
        ("chat scripted", "hermes.turn"),
        ("chat scripted", "hermes.turn"),
        ("hermes.session", ""),
        ("hermes.tool.terminal", "hermes.turn"),
        ("hermes.turn", "hermes.session"),
    ]
    values = {each.key: each.value for span in spans for each in span.attributes}
    assert values["hermes.session.id"].string_value == session and values["gen_ai.usage.input_tokens"].int_value == 60
    assert "[secret:TIDES_TOKEN]" in values["hermes.tool.result"].string_value and "tk-51" not in str(spans)
    assert "Failed to detach" not in tekne.run("logs").stdout
