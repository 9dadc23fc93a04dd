"""Reading a shell script into the simple commands that it would run, wherever they are nested."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import tree_sitter_bash
from tree_sitter import Language, Node, Parser


class UnreadableScriptError(Exception):
    pass


@dataclass(frozen=True)
class ShellCommand:
    words: tuple[str, ...]
    """With quoting removed. Expansions such as `$HOME` stay as written."""
    text: str
    writes: tuple[str, ...] = ()
    """Files that its output is redirected to."""
    given: str = ""
    """Its here-document or here-string."""
    piped: bool = False
    """It reads another command's output."""
    appends: tuple[str, ...] = ()
    """Those of `writes` that it only adds to."""


def commands_in(script: str) -> list[ShellCommand]:
    if (root := _parsed(script)).has_error:
        raise UnreadableScriptError
    return list(_walk(root))


def first_error_line(script: str) -> int:
    """0 if it has no error."""
    node = _parsed(script)
    while not node.is_error and (broken := [child for child in node.children if child.has_error]):
        node = broken[0]
    return node.start_point.row + 1 if node.has_error else 0


def _parsed(script: str) -> Node:
    return Parser(Language(tree_sitter_bash.language())).parse(script.encode(errors="replace")).root_node


def _walk(root: Node) -> Iterator[ShellCommand]:
    # A stack, not recursion: the model chooses how deep this goes.
    stack: list[tuple[Node, list[Node], bool]] = [(root, [], False)]
    while stack:
        node, outer_redirects, piped = stack.pop()
        redirects = node.children_by_field_name("redirect")
        body = node.child_by_field_name("body") if node.type == "redirected_statement" else None
        if node.type == "command":
            yield _command(node, redirects + outer_redirects, piped)
        elif node.type == "redirected_statement" and body is None:
            yield _command(node, redirects, piped)
        elif outer_redirects and node.type not in ("list", "pipeline"):
            yield _command(node, outer_redirects, piped)
        for index, child in reversed(list(enumerate(node.named_children))):
            # The grammar hangs `a && b > file` on the whole list, though the shell gives it to `b`.
            is_last = node.type in ("list", "pipeline") and index == node.named_child_count - 1
            inherited = redirects if child == body else outer_redirects if is_last else []
            stack.append((child, inherited, piped or (node.type == "pipeline" and child != node.children[0])))


def _command(node: Node, redirects: list[Node], piped: bool) -> ShellCommand:
    words = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
    writes, appends, given = [], [], ""
    for redirect in redirects + [inner for each in redirects for inner in each.children_by_field_name("redirect")]:
        targets = redirect.children_by_field_name("destination")
        # In `rm >log -rf x`, the grammar takes the later arguments for further destinations.
        words += targets[1:] + redirect.children_by_field_name("argument")
        if targets and any(">" in child.type for child in redirect.children):
            writes.append(_literal(targets[0]))
            appends += writes[-1:] * any(">>" in child.type for child in redirect.children)
        if redirect.type == "herestring_redirect":
            given = _literal(redirect.named_children[-1])
        given += "".join(_text(child) for child in redirect.children if child.type == "heredoc_body")
    text = " ".join(map(_text, words)) or _text(node)
    return ShellCommand(tuple(map(_literal, words)), text, tuple(writes), given, piped, tuple(appends))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _literal(node: Node) -> str:
    try:
        return " ".join(shlex.split(_text(node)))
    except ValueError:
        return _text(node)
