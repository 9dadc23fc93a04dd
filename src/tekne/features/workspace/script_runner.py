"""The far end of `execute_code`. Its source is handed to whatever Python the backend has, so it stands alone.

The first line of input brings the script. After that, stdout carries tool calls and stdin their results, one JSON
line each, while all that the script prints goes to stderr.
"""

from __future__ import annotations

import json
import linecache
import os
import shlex
import sys
import threading
import time
import traceback
import types
from collections.abc import Callable
from typing import Any


def retry(action: Callable[[], Any], max_attempts: int = 3, delay: float = 2) -> Any:
    for attempt in range(max_attempts - 1):
        try:
            return action()
        except Exception:
            time.sleep(delay * 2**attempt)
    return action()


def main() -> None:
    calls, results = os.fdopen(os.dup(1), "w"), os.fdopen(os.dup(0), "rb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    task, one_call = json.loads(results.readline()), threading.Lock()

    def proxy(name: str) -> Callable[..., Any]:
        if name not in task["tools"] and not name.startswith("mcp_"):
            raise AttributeError(f"There is no tool {name}. These exist: {', '.join(task['tools'])}")

        def call(*positional: Any, **named: Any) -> Any:
            parameters = task["tools"].get(name, [])
            if len(positional) > len(parameters):
                raise TypeError(f"Pass the arguments of {name} by name.")
            named.update((parameters[index], value) for index, value in enumerate(positional))
            with one_call:
                print(json.dumps([name, named], default=os.fspath), file=calls, flush=True)
                return json.loads(results.readline())

        return call

    tools = types.ModuleType("tekne_tools")
    vars(tools).update({name: proxy(name) for name in task["tools"]}, __getattr__=proxy)
    vars(tools).update(retry=retry, shell_quote=shlex.quote, json_parse=json.JSONDecoder(strict=False).decode)
    sys.modules["tekne_tools"] = sys.modules["hermes_tools"] = tools
    sys.modules["__main__"] = script = types.ModuleType("__main__")
    sys.path.insert(0, os.getcwd())  # noqa: PTH109
    linecache.cache["<script>"] = (0, None, task["code"].splitlines(keepends=True), "<script>")
    try:
        exec(compile(task["code"], "<script>", "exec"), vars(script))
    except Exception as error:
        traceback.print_exception(type(error), error, error.__traceback__ and error.__traceback__.tb_next)
        sys.exit(1)


if __name__ == "__main__":
    main()
