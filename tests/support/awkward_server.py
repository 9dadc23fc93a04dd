"""An MCP server on stdio that misbehaves on request. It uses no SDK, so it starts at once.

Arguments: `mute` never answers, `broken` exits at the start, `helpers` starts children that outlive it,
and `sloppy` lists tools that break the specification.
"""

import base64
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
NUMBERS = {
    "type": "object",
    "properties": {"a": {"$ref": "#/$defs/n"}, "b": {"type": "integer"}},
    "$defs": {"n": {"type": "number"}},
}
NAMES = ["pid", "env", "add", "hang", "freeze", "die", "fail", "grow", "picture", "data", "ask", "get-sum", "get.sum"]
NAMES += ["문서 읽기", "x" * 100]
SLOPPY = [
    {"name": "add", "inputSchema": {"properties": {"a": {"type": "integer"}}, "required": ["a", 5]}},
    {"name": "empty", "inputSchema": {}},
    {"name": "absent", "description": ["Not", "text"], "icons": "none"},
    {"name": "null", "inputSchema": None, "outputSchema": {"type": "array"}, "annotations": []},
    {"name": "union", "inputSchema": {"type": ["object", "null"], "properties": [], "required": True}},
    {"name": "shorthand", "inputSchema": {"type": "object", "properties": {"path": "string"}}},
    {"description": "It has no name."},
    None,
    {"name": "sound", "inputSchema": {"type": "object"}},
]


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def said(text, **more):
    return {"content": [{"type": "text", "text": str(text)}], **more}


def call(name, arguments):
    match name:
        case "pid":
            return said(os.getpid())
        case "env":
            print("my key is", os.environ.get("SERVICE_KEY"), file=sys.stderr, flush=True)
            return said(json.dumps(sorted(os.environ)))
        case "add":
            return said(arguments["a"] + arguments.get("b", 0))
        case "hang":
            return None
        case "freeze":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            print("waiting for the database lock", file=sys.stderr, flush=True)
            time.sleep(1000)
        case "die":
            sys.exit("데이터베이스가 사라졌습니다")
        case "fail":
            return said("No such customer.", isError=True)
        case "grow":
            NAMES.append("sprout")
            send(method="notifications/tools/list_changed")
        case "picture":
            sound = {"type": "audio", "mimeType": "audio/wav", "data": base64.b64encode(b"RIFF").decode()}
            return {"content": [{"type": "image", "mimeType": "image/png", "data": PNG}, sound]}
        case "data":
            return said("Here it is.", structuredContent={"city": "서울", "degrees": 3})
        case "ask":
            form = {"type": "object", "properties": {"copies": {"type": "integer", "description": "How many copies?"}}}
            send(id="q", method="elicitation/create", params={"message": "Print it?", "requestedSchema": form})
            return said(json.dumps(json.loads(sys.stdin.readline())["result"]))
    return said(f"ran {name}")


def answer(method, params):
    match method:
        case "initialize":
            offers = {"tools": {"listChanged": True}}
            info = {"name": "awkward", "version": "1"}
            return {"result": {"protocolVersion": "2025-11-25", "capabilities": offers, "serverInfo": info}}
        case "tools/list" if "sloppy" in sys.argv:
            return {"result": {"tools": SLOPPY}}
        case "tools/list":
            start = int(params.get("cursor", 0))
            tools = [
                {
                    "name": name,
                    "description": f"The {name} tool.",
                    "inputSchema": NUMBERS if name == "add" else {"type": "object"},
                }
                for name in NAMES[start : start + 4]
            ]
            return {"result": {"tools": tools} | ({"nextCursor": str(start + 4)} if NAMES[start + 4 :] else {})}
        case "tools/call":
            result = call(params["name"], params.get("arguments", {}))
            return result and {"result": result}
    return {"error": {"code": -32601, "message": "Method not found"}}


def main():
    with Path("starts.log").open("a") as log:
        print(os.getpid(), file=log)
    if "broken" in sys.argv:
        sys.exit("AWKWARD_TOKEN is required")
    if "helpers" in sys.argv:
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.Popen(["sh", "-c", "trap '' TERM; sleep 1000"], **quiet)
        subprocess.Popen(["sleep", "1000"], start_new_session=sys.platform == "linux", **quiet)
    print("Starting up, on the wrong stream", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        if (
            "id" in request
            and "mute" not in sys.argv
            and (reply := answer(request["method"], request.get("params") or {}))
        ):
            send(id=request["id"], **reply)


if __name__ == "__main__":
    main()
