"""A mock of Anthropic's rule: a thinking block holds only after the very prefix that it was made with."""

import hashlib
import json
from functools import partial

import pytest

from tests.support.scripted import Refuse, Say, call, shell
from tests.support.vendor import messages

MISMATCH = "messages.1.content.0: Invalid `signature` in `thinking` block. It is bound to a different conversation."


def seal(body, count):
    def plain(value):
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items() if key != "cache_control"}
        return [*map(plain, value)] if isinstance(value, list) else value

    prefix = plain([body["system"], body.get("tools"), body["messages"][:count]])
    return hashlib.sha256(json.dumps(prefix).encode()).hexdigest()


def signatures(body):
    return [
        (index, block["signature"])
        for index, message in enumerate(body["messages"])
        for block in message["content"]
        if block["type"] == "thinking"
    ]


class Claude:
    def __init__(self, vendor):
        self.vendor, self.refusals, self.salt = vendor, 0, ""
        vendor.otherwise = partial(self.answer, Say("Done."))

    def script(self, *says):
        self.vendor.script(*(partial(self.answer, say) for say in says))

    def answer(self, say, body):
        if any(signature != self.salt + seal(body, index) for index, signature in signatures(body)):
            self.refusals += 1
            return Refuse(400, MISMATCH)
        events = json.dumps(list(messages(Say(say.text, say.calls, "Hm."))))
        return tuple(json.loads(events.replace("signed", self.salt + seal(body, len(body["messages"])))))

    @property
    def sent(self):
        return len(signatures(self.vendor.calls[-1].body))


def compact(tekne):
    assert "The history went from" in tekne.run("chat", "-Q", "-c", input="/compress").stdout


def change_tools(tekne):
    tekne.run("tools", "disable", "todo")


def forget_a_note(tekne):
    tekne.run("memory", "forget", "Bori")


# Forgetting rewrites the first reply, so what preceded that one's block is as it was.
@pytest.mark.parametrize(("change", "still_valid"), [(compact, 0), (change_tools, 0), (forget_a_note, 1)])
def test_signed_thinking_goes_back_until_its_prefix_changes_and_is_never_refused(speaking, vendor, change, still_valid):
    tekne, claude = speaking("messages", default="claude-opus-5"), Claude(vendor)
    noting = call("memory", action="add", target="user", content="The cat is called Bori.")
    claude.script(*(Say(calls=[each]) for each in (noting, shell("seq 3000"), shell("echo 2"))))
    tekne.ask("My cat is called Bori. Count.")
    assert claude.sent == 3
    tekne.ask("And?", "-c")
    assert claude.sent == 4

    change(tekne)
    claude.script(Say(calls=[shell("echo 3")]))
    assert tekne.ask("Again.", "-c").stdout == "Done.\n"
    assert (claude.sent, claude.refusals) == (still_valid + 1, 0)


def test_signatures_that_are_refused_all_the_same_cost_one_request(speaking, vendor):
    tekne, claude = speaking("messages", default="claude-opus-5"), Claude(vendor)
    tekne.ask("One.")
    claude.salt = "another account"
    assert tekne.ask("Two.", "-c").stdout == "Done.\n"
    assert tekne.ask("Three.", "-c").stdout == "Done.\n"
    assert (claude.sent, claude.refusals) == (1, 1)
