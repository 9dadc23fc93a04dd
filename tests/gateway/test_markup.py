import asyncio
import random
import re
from xml.etree import ElementTree

import pytest

from tekne.contracts.text import fenced
from tekne.gateway.literals import with_literals_kept
from tekne.gateway.markdown import tables_as_code
from tekne.gateway.platforms.base import Platform
from tekne.gateway.platforms.slack import Slack
from tekne.gateway.platforms.telegram import Telegram
from tekne.gateway.splitting import split, utf16_length

to_telegram, to_slack = (kind(None, None, 0).render for kind in (Telegram, Slack))


@pytest.mark.parametrize(
    ("markdown", "telegram", "slack"),
    [
        ("# Plan **now**", "<b>Plan now</b>", "*Plan now*"),
        ("**참고:**입니다", "<b>참고:</b>입니다", "*참고:*입니다"),
        ("*a* ~~b~~ `<c>`", "<i>a</i> <s>b</s> <code>&lt;c&gt;</code>", "_a_ ~b~ `&lt;c&gt;`"),
        ("snake_case_name <b>", "snake_case_name &lt;b&gt;", "snake_case_name &lt;b&gt;"),
        ("[a](http://x/?b&c)", '<a href="http://x/?b&amp;c">a</a>', "<http://x/?b&amp;c|a>"),
        ("[a](tg://user?id=1)", "a (tg://user?id=1)", "a (tg://user?id=1)"),
        ("3. a\n   - b\n4. c", "3. a\n  • b\n4. c", "3. a\n  • b\n4. c"),
        ("> a\n> b", "<blockquote>a\nb</blockquote>", "> a\n> b"),
        ("```py\na < {b}\n```", '<pre><code class="language-py">a &lt; {b}</code></pre>', "```\na &lt; {b}\n```"),
    ],
)
def test_markdown_in_each_dialect(markdown, telegram, slack):
    assert (to_telegram(markdown), to_slack(markdown)) == (telegram, slack)


def test_a_table_is_lined_up_by_the_width_of_its_characters():
    assert tables_as_code("|이름|n|\n|-|-|\n|**ab**|12|") == "```\n이름  n\n----  --\nab    12\n```"


def test_a_command_cannot_close_the_block_that_shows_it():
    assert to_telegram(fenced("a\n```\n**b**")) == "<pre><code>a\n```\n**b**</code></pre>"


def test_nesting_without_end_is_sent_as_it_stands():
    stuck = "|" + "*" * 2000 + "a" + "*" * 2000
    assert to_telegram(tables_as_code(stuck)) == stuck


def test_an_emoji_is_not_cut():
    family = "👨‍👩‍👧"
    assert all(not part.replace(family, "") for part in split(family * 100, str, 99))


def test_any_reply_splits_into_sound_parts_within_the_limit_with_nothing_lost():
    chance = random.Random(8)
    pieces = [
        "한",
        "字。",
        "😀",
        " ",
        " ",
        "\n",
        "\n\n",
        "\r\n",
        "**",
        "`",
        "<",
        "&",
        "\n```py\n",
        "\n```\n",
        "\n- ",
        "\n> ",
    ]
    for _ in range(150):
        text = "".join(
            chance.choice(pieces) + "한" * chance.choice([0, 1, 5, 150]) for _ in range(chance.randrange(60))
        )
        limit = chance.randrange(120, 600)
        for render in (str, to_telegram):
            parts = split(text, render, limit)
            assert all(utf16_length(part) <= limit for part in parts), text
            # What follows an opening fence on its line names a language, and is not shown.
            if "```한" not in text and not re.search(r"```\S*[^`\spy]|``` ", text):
                assert "".join(parts).count("한") == text.count("한"), text
        for part in parts:
            ElementTree.fromstring(f"<message>{part}</message>")


def test_guarding_literals_leaves_markup_alone_and_only_adds_marks():
    marked = "**bold** *it* [a](http://x/__b__) `a*b` snake_case\n```\n__init__ 2*3\n```\n* item"
    assert with_literals_kept(marked) == marked
    chance, pieces = random.Random(3), [*"a1*_\\.:` \n[]|한", "__", "```", "http://x/"]
    for _ in range(2000):
        text = "".join(chance.choices(pieces, k=chance.randrange(30)))
        assert re.sub(r"[`<>\\]", "", with_literals_kept(text)) == re.sub(r"[`\\]", "", text)


def test_progress_goes_on_in_a_new_message_when_an_edit_is_refused():
    class Spent(Telegram):
        edit = Platform.edit

        async def send(self, address, text):
            return "new"

    assert asyncio.run(Spent(None, None, 0).show_progress(None, "step", "old")) == "new"
