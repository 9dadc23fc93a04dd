"""A hunk lands in the one right place, or nothing changes."""

import difflib
import random

import pytest

from tekne.contracts.edits import applied
from tekne.contracts.errors import TekneError
from tekne.tools.v4a import hunk_edits, parse_patch

CODE = """class A:
    def save_all(self):
        return 1

    def save(self):
        return 1

    def z(self):
        pass
"""
INI = "[web]\nname = a\n[db]\nport = 1\n[mail]\nport = 1\n"


def patched(text, hunks):
    (change,) = parse_patch(f"*** Update File: a\n{hunks}")
    return applied(text, hunk_edits(text, change))


@pytest.mark.parametrize(
    ("text", "hunks", "old", "new"),
    [
        (
            CODE,
            "@@ def save\n-        return 1\n+        return 2",
            "save(self):\n        return 1",
            "save(self):\n        return 2",
        ),
        (
            CODE,
            "@@ class A:\n@@ def save_all\n-return 1\n+if x:\n+    return 2",
            "all(self):\n        return 1",
            "all(self):\n        if x:\n            return 2",
        ),
        (CODE, "@@ def z(self):\n+        x = 1", "        pass", "        x = 1\n        pass"),
        (CODE, "@@ -8,2 +8,2 @@\n     def z(self):\n-        pass\n+        ...", "pass", "..."),
        (INI, "@@ [db]\n-port = 1\n+port = 2", "[db]\nport = 1", "[db]\nport = 2"),
        (INI, "@@\n-port = 1\n+port = 2\n*** End of File", "[mail]\nport = 1", "[mail]\nport = 2"),
    ],
)
def test_the_right_place(text, hunks, old, new):
    assert patched(text, hunks) == text.replace(old, new)


@pytest.mark.parametrize(
    ("text", "hunks", "told"),
    [
        (CODE, "@@ def load(self):\n-        return 1\n+        return 2", "no line `def load"),
        (CODE, "@@ def load(self):\n+        return 2", "no line `def load"),
        (CODE, "@@\n-        return 1\n+        return 2", "at lines 3, 6"),
        (CODE, "@@ def save(self):\n-        pass\n+        ...", "under `def save"),
        (CODE, "@@ def\n+        x = 1", "at lines 3, 6, 9"),
        (CODE, "@@\n def z(self):\n-\tpass\n+\t...", "indents differ"),
        (INI, "@@ [web]\n-port = 1\n+port = 2", r"under `\[web"),
    ],
)
def test_or_an_error(text, hunks, told):
    with pytest.raises(TekneError, match=told):
        patched(text, hunks)


@pytest.mark.parametrize("end", ["\n", ""])
def test_any_diff_turns_the_old_text_into_the_new(end):
    chance = random.Random(3)
    for _ in range(300):
        old = [f"line {n}" for n in range(chance.randrange(2, 30))]
        new = [old[0], *(line if chance.random() < 0.8 else f"new {line}" for line in old[1:] if chance.random() < 0.9)]
        new += ["last"] * (chance.random() < 0.2)
        hunks = "\n".join(list(difflib.unified_diff(old, new, lineterm=""))[2:])
        assert patched("\n".join(old) + end, hunks) == "\n".join(new) + end
