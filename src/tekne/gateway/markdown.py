"""A model's Markdown in the markup that a platform understands."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode
from rich.cells import cell_len, set_cell_size

from tekne.contracts.text import MISSED_BOLD, fenced
from tekne.gateway.literals import with_literals_kept

# Other schemes can mention people: `tg://user?id=1` on Telegram, `!channel` on Slack.
_PLAIN_LINK = re.compile(r"(https?://|mailto:)", re.IGNORECASE)


@dataclass(frozen=True)
class Markup:
    escape: Callable[[str], str]
    bold: str = "*{}*"
    italic: str = "_{}_"
    struck: str = "~{}~"
    code: str = "`{}`"
    block: str = "```\n{code}\n```"
    connection: str = "{label} ({url})"
    quote: Callable[[str], str] = lambda text: "\n".join(f"> {line}" for line in text.split("\n"))

    def render(self, markdown: str) -> str:
        try:
            return self._blocks(SyntaxTreeNode(_parser().parse(markdown)))
        except RecursionError:  # A model that is stuck may write asterisks by the thousand.
            return self.escape(markdown)

    def _blocks(self, parent: SyntaxTreeNode, between: str = "\n\n") -> str:
        return between.join(map(self._block, parent.children))

    def _block(self, node: SyntaxTreeNode) -> str:
        match node.type:
            case "fence" | "code_block":
                language = re.sub(r"[^\w+#-]", "", node.info)
                return self.block.format(code=self.escape(node.content.rstrip("\n")), language=language)
            case "heading":
                return self.bold.format(self._inline(node, in_bold=True))
            case "blockquote":
                is_nested = node.parent is not None and not node.parent.is_root
                return self._blocks(node) if is_nested else self.quote(self._blocks(node))
            case "bullet_list" | "ordered_list":
                return "\n".join(self._item(node, index) for index in range(len(node.children)))
            case "hr":
                return "———"
        return self._inline(node)

    def _item(self, items: SyntaxTreeNode, index: int) -> str:
        mark = "•" if items.type == "bullet_list" else f"{int(items.attrs.get('start', 1)) + index}."
        indent = "  " * (items.level // 2)
        return f"{indent}{mark} " + self._blocks(items.children[index], "\n")

    def _inline(self, node: SyntaxTreeNode, *, in_bold: bool = False) -> str:
        inner = "".join(self._inline(child, in_bold=in_bold or node.type == "strong") for child in node.children)
        match node.type:
            case "text":
                return re.sub(
                    MISSED_BOLD, lambda match: self.bold.format(match[1] or match[2]), self.escape(node.content)
                )
            case "softbreak" | "hardbreak":
                return "\n"
            case "code_inline":
                return self.code.format(self.escape(node.content))
            case "strong" if not in_bold:
                return self.bold.format(inner)
            case "em":
                return self.italic.format(inner)
            case "s":
                return self.struck.format(inner)
            case "link" | "image":
                url = self.escape(str(node.attrs.get("href") or node.attrs.get("src") or ""))
                if inner in ("", url):
                    return url
                return self.connection.format(label=inner, url=url) if _PLAIN_LINK.match(url) else f"{inner} ({url})"
        return inner


def tables_as_code(markdown: str) -> str:
    """Chat apps have no tables, so each becomes a code block with its columns lined up."""
    if "|" not in markdown:
        return markdown
    lines = re.split(r"\r\n?|\n", markdown)
    # A bar in code would end its cell.
    escaped = (re.sub(r"`[^`]+`", lambda code: re.sub(r"(?<!\\)\|", r"\\|", code[0]), line) for line in lines)
    for table in reversed(
        SyntaxTreeNode(_parser().enable("table").disable("inline").parse("\n".join(escaped))).children
    ):
        if table.type == "table" and table.map:
            rows = [[_plain(cell) for cell in row.children] for part in table.children for row in part.children]
            widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
            rows.insert(1, ["-" * width for width in widths])
            text = "\n".join("  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows)
            lines[slice(*table.map)] = [fenced(text)]
    return "\n".join(lines)


def _plain(cell: SyntaxTreeNode) -> str:
    """Its words without their markup."""
    tokens = _parser().parseInline(with_literals_kept(cell.children[0].content))[0].children or ()
    return "".join(
        f"<{each.attrs['href']}> " if each.type == "link_open" and not each.markup else each.content for each in tokens
    )


def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
