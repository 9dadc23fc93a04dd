"""The process in which one plug-in runs, so that it can neither stall nor crash Tekne or another plug-in.

Requests and answers are lines of JSON, on what were its stdin and stdout. It ends when its input does.
"""

import asyncio
import contextvars
import importlib.util
import inspect
import json
import logging
import os
import pkgutil
import sys
import threading
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any, TextIO

Json = dict[str, Any]

_HERMES_MODULES = "agent cli cron gateway model_tools plugins providers run_agent tools toolsets utils"
_HERMES_MODULES += " hermes_cli hermes_constants hermes_logging hermes_state hermes_time"


class Context:
    """The `ctx` that `register` is given."""

    def __init__(self, profile_name: str) -> None:
        self.profile_name = profile_name
        self._hooks: dict[str, list[Callable[..., Any]]] = defaultdict(list)
        self._handlers: dict[tuple[str, str], Callable[..., Any]] = {}
        self._registered: dict[str, list[Any]] = defaultdict(list)

    def register_tool(
        self,
        name: str,
        toolset: str,
        schema: Json,
        handler: Callable[..., Any],
        check_fn: Callable[[], object] | None = None,
        requires_env: Iterable[str] | None = None,
        is_async: bool = False,
        description: str = "",
        **_: object,
    ) -> None:
        schema = schema.get("function", schema)
        is_ready = check_fn() if check_fn else all(map(os.environ.get, requires_env or ()))
        described = {
            "description": schema.get("description") or description,
            "parameters": schema.get("parameters") or {},
        }
        self._handlers["tool", name] = handler
        self._registered["tools"].append({"name": name, "toolset": toolset, "is_ready": bool(is_ready), **described})

    def register_hook(self, hook_name: str, callback: Callable[..., Any]) -> None:
        self._hooks[hook_name].append(callback)
        self._registered["hooks"].append(hook_name)

    def register_command(
        self, name: str, handler: Callable[..., Any], description: str = "", args_hint: str = ""
    ) -> None:
        name = name.strip().lstrip("/").lower().replace(" ", "-")
        self._handlers["command", name] = handler
        self._registered["commands"].append({"name": name, "description": description, "usage": args_hint})

    def register_skill(self, name: str, path: str | Path, description: str = "") -> None:
        self._registered["skills"].append({"name": name, "path": str(Path(path).absolute())})

    def __getattr__(self, name: str) -> Callable[..., None]:
        if not name.startswith("register_"):
            raise AttributeError(f"It needs ctx.{name}, which is Hermes Agent's own and not in Tekne")
        return lambda *_, **__: self._registered["ignored"].append(name)


class Host:
    def __init__(self, answers: TextIO) -> None:
        self._answers = answers
        self._writing = threading.Lock()
        self._context = Context("")
        # A conversation's hooks run one at a time and share their context variables, as tracing expects.
        self._sessions: dict[str, tuple[threading.Lock, contextvars.Context]] = {}

    def answer(self, request: Json) -> None:
        try:
            answer = {"value": getattr(self, request["method"])(**request["parameters"])}
        except BaseException as error:  # A plug-in's sys.exit() is its failure, and not this process's end.
            traceback.print_exc()
            answer = {"error": _explained(error)}
        with self._writing:
            print(json.dumps({"id": request["id"], **answer}, default=str), file=self._answers, flush=True)

    def load(self, target: str, profile_name: str) -> Json:
        loaded = _import_folder(Path(target)) if Path(target).is_absolute() else pkgutil.resolve_name(target)
        if not callable(register := getattr(loaded, "register", loaded)):
            raise TypeError("It has no register(ctx)")
        self._context = Context(profile_name)
        _awaited(register(self._context))
        return self._context._registered

    def hook(self, event: str, keywords: Json) -> Json:
        def run() -> list[Any]:
            return [_call(callback, **keywords) for callback in self._context._hooks[event]]

        session = keywords["session_id"]
        lock, context = self._sessions.setdefault(session, (threading.Lock(), contextvars.Context()))
        with lock:
            return {"results": context.run(run), "args": keywords.get("args")}

    def forget(self, session_id: str) -> None:
        self._sessions.pop(session_id, None)

    def tool(self, name: str, arguments: Json, keywords: Json) -> object:
        return _call(self._context._handlers["tool", name], arguments, **keywords)

    def command(self, name: str, text: str) -> object:
        return _call(self._context._handlers["command", name], text)


def _import_folder(folder: Path) -> ModuleType:
    """Under the name that Hermes gives it, since plug-ins import their own modules by that."""
    sys.modules["hermes_plugins"] = parent = ModuleType("hermes_plugins")
    parent.__path__ = []
    spec = importlib.util.spec_from_file_location(
        f"hermes_plugins.{folder.name.replace('-', '_')}", folder / "__init__.py"
    )
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _call(function: Callable[..., Any], /, *arguments: object, **keywords: object) -> object:
    """With those of the keywords that it takes."""
    taken = inspect.signature(function).parameters
    if all(each.kind != each.VAR_KEYWORD for each in taken.values()):
        keywords = {name: value for name, value in keywords.items() if name in taken}
    return _awaited(function(*arguments, **keywords))


def _awaited(result: object) -> object:
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def _explained(error: BaseException) -> str:
    if not isinstance(error, ImportError) or not error.name:
        return f"{type(error).__name__}: {error}"
    package = error.name.partition(".")[0]
    if package in _HERMES_MODULES.split():
        return f"It imports {error.name}, which is part of Hermes Agent itself and not of Tekne"
    return f"{error}. Install what it needs beside Tekne: {sys.executable} -m pip install PACKAGE"


def main() -> None:
    requests = os.fdopen(os.dup(0), encoding="utf-8")
    # Tekne takes its closing for the end of the process, so it stays open while exit handlers run.
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8", closefd=False)
    # What a plug-in prints goes to the log, and what it reads is empty.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    host = Host(answers)
    for request in map(json.loads, requests):
        if request["method"] == "load":
            host.answer(request)  # Some set signal handlers, which only the main thread may.
        else:
            threading.Thread(target=host.answer, args=[request], daemon=True).start()
    # Exit handlers may flush what they hold, but a thread that a plug-in left running must not keep this alive.
    deadline = threading.Timer(float(sys.argv[1]), os._exit, [0])
    deadline.daemon = True
    deadline.start()


if __name__ == "__main__":
    main()
