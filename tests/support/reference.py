"""The reference pages, made from the code. `make docs` writes them, and a test keeps them current."""

import inspect
import json
from pathlib import Path

import click
import msgspec

from tekne.builtin import FEATURES
from tekne.cli.main import tekne
from tekne.runtime.schema import key_of, sections
from tekne.runtime.slash import built_in_commands

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
MADE = "`make docs` writes this page from the code."


def pages():
    return {FOLDER / "commands.md": "\n".join(_commands()) + "\n", FOLDER / "config.md": "\n".join(_config()) + "\n"}


def _table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        yield "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |"


def _commands():
    yield from ("# Commands", "", MADE, "", "## In a chat", "")
    rows = [
        (
            ", ".join(f"`/{name}`" for name in (f"{each.name} {each.usage}".strip(), *each.aliases)),
            each.summary + (" Terminal only." if each.terminal_only else ""),
        )
        for each in built_in_commands(FEATURES)
    ]
    yield from _table(("Command", "What it does"), rows)
    yield from _command(click.Context(tekne, info_name="tekne"))


def _command(context):
    command = context.command
    is_group = isinstance(command, click.Group)
    level = "###" if context.parent and context.parent.parent else "##"
    usage = " ".join([context.command_path, *(p for p in command.collect_usage_pieces(context) if p != "[OPTIONS]")])
    text = inspect.cleandoc(command.help or "").replace("\b\n", "")
    yield from ("", f"{level} `{context.command_path if is_group else usage}`", "", text)
    options = filter(None, (each.get_help_record(context) for each in command.params if isinstance(each, click.Option)))
    if rows := [(f"`{flags}`", text) for flags, text in options]:
        yield from ("", *_table(("Option", "Meaning"), rows))
    for name in command.list_commands(context) if is_group else ():
        if not (child := command.get_command(context, name)).hidden:
            yield from _command(click.Context(child, context, name))


def _config():
    yield from ("# Settings", "", f"The keys of `config.yaml`. `${{NAME}}` expands in any value. {MADE}", "")
    seen = set()
    rows = (row for kind in sections() for row in _fields(msgspec.inspect.type_info(kind), key_of(kind, ""), seen))
    yield from _table(("Key", "Default", "Meaning"), sorted(rows))


def _fields(struct, prefix, seen):
    for field in struct.fields:
        key, kind = f"{prefix}.{field.encode_name}".strip("."), field.type
        meaning = (getattr(kind, "extra_json_schema", None) or {}).get("description", "")
        kind = kind.type if isinstance(kind, msgspec.inspect.Metadata) else kind
        if isinstance(kind, msgspec.inspect.StructType):
            yield from _fields(kind, key, seen)
            continue
        if isinstance(kind, msgspec.inspect.LiteralType):
            meaning += f" One of {', '.join(f'`{value}`' for value in kind.values if value)}."
        default = field.default_factory() if callable(field.default_factory) else field.default
        shown = None if default is msgspec.NODEFAULT else msgspec.to_builtins(default)
        yield f"`{key}`", "" if shown in ("", None, (), [], {}) else f"`{json.dumps(shown)}`", meaning
        for name, suffix in (("value_type", ".<name>"), ("item_type", "[]")):
            if isinstance(inner := getattr(kind, name, None), msgspec.inspect.StructType) and inner.cls not in seen:
                seen.add(inner.cls)
                yield from _fields(inner, key + suffix, seen)


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_bytes(text.encode())
