"""Messages in many chats while the gateway is killed again and again. Exits 1 if a promise is broken.

Telegram is a mock; email and Matrix are real servers. The model is scripted: for each message it runs one command, and
then names the message.

python -m benchmarks.gateway_crashes [--through telegram|webhook|email|matrix] [--messages N] [--chats N] [--kills N]
"""

import argparse
import queue
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from pathlib import Path

import httpx2

from tests.support.chat_apps.base import Written
from tests.support.chat_apps.mail import Mail
from tests.support.chat_apps.matrix import Matrix
from tests.support.chat_apps.telegram import Telegram
from tests.support.command import Tekne, eventually, free_port
from tests.support.gateway import OWNERS, Gateway
from tests.support.scripted import ScriptedModel, shell

RECORDING_SECONDS = 1
"""A repeat is excused only if a kill came this soon after the reply was first sent."""


class Webhooks(Telegram):
    """A sender with a route for each chat. It offers each delivery until it is taken, and results go to Telegram."""

    def __init__(self):
        super().__init__()
        self._port, self._unsent = free_port(), queue.Queue()
        threading.Thread(target=self._offer, daemon=True).start()

    @property
    def variables(self):
        return super().variables | {"WEBHOOK_ENABLED": "true", "WEBHOOK_PORT": self._port, "WEBHOOK_SECRET": "a-secret"}

    def settings(self, chats):
        route = {"prompt": "{word}", "toolsets": ["terminal"], "deliver": "telegram"}
        return {f"r{chat}": route | {"deliver_extra": {"chat_id": chat}} for chat in range(1, chats + 1)}

    def write(self, user, text):
        self._unsent.put((user, text))
        return Written((str(user), ""), {}, 0)

    def _offer(self):
        client = httpx2.Client(base_url=f"http://127.0.0.1:{self._port}/webhooks", trust_env=False)
        for chat, word in iter(self._unsent.get, None):
            while True:
                with suppress(httpx2.TransportError):
                    headers = {"X-Gitlab-Token": "a-secret", "X-Request-ID": word}
                    if client.post(f"/r{chat}", json={"word": word}, headers=headers).is_success:
                        break
                time.sleep(0.1)


KINDS = {"telegram": Telegram, "webhook": Webhooks, "email": Mail, "matrix": Matrix}


def step(request):
    """It goes by the history alone, so it makes a call again if the gateway has forgotten making it."""
    messages = request["messages"]
    asked = [
        word for each in messages if each["role"] == "user" for word in re.findall(r"^m\d+$", each["content"], re.M)
    ]
    said = [each for each in messages if each["role"] == "assistant"]
    answered = {word for each in said for word in (each.get("content") or "").split()}
    called = re.findall(r"echo (m\d+)", str([each.get("tool_calls") for each in said]))
    if uncalled := [word for word in asked if word not in called]:
        return shell(f"echo {uncalled[0]} >> calls")
    return " ".join(["re", *(word for word in asked if word not in answered)])


def measure(tekne, app, messages, chats, kills, seed):
    chance, gateway = random.Random(seed), Gateway(tekne, app)
    written, killed_at, unwritten = defaultdict(list), [], list(range(messages))[::-1]

    def write(count):
        for _ in range(min(count, len(unwritten))):
            chat = (number := unwritten.pop()) % chats + 1
            written[app.write(chat, word := f"m{number}").where[0]].append(word)
            time.sleep(chance.uniform(0, 0.01))

    def replies():
        return [each for each in app.sent if each.text.startswith("re ")]

    gateway.start().stop()  # What was written before its first start is not for it.
    share = max(1, messages // (2 * kills + 2))
    for _ in range(kills):
        write(share)  # While it is off.
        enough = len(replies()) + chance.randint(1, max(1, share // 2))
        gateway.launch()
        eventually(lambda: len(replies()) >= enough or not unanswered(written, replies()), 300)  # noqa: B023
        write(share)
        time.sleep(chance.uniform(0, 0.05))
        gateway.kill()
        killed_at.append(time.monotonic())
    gateway.start()
    write(messages)
    with suppress(AssertionError):
        eventually(lambda: not unanswered(written, replies()), 900)
    eventually(lambda: time.sleep(1.5) is None and not gateway.report["queues"], 900)
    gateway.stop()

    first_sent, order, repeats = {}, defaultdict(list), []
    for reply in replies():
        if reply.text in first_sent:
            repeats.append((first_sent[reply.text], reply.at))
        else:
            order[reply.where[0]] += reply.text.split()[1:]
        first_sent[reply.text] = reply.at
    calls = Counter((tekne.work / "calls").read_text().split())
    excused = sum(
        any(abs(kill - at) < RECORDING_SECONDS and kill < again for kill in killed_at) for at, again in repeats
    )
    broken = {
        "messages unanswered": len(unanswered(written, replies())),
        "chats out of order": sum(order[chat] != words for chat, words in written.items()),
        "tool calls repeated": sum(count - 1 for count in calls.values()),
        "replies repeated with no kill to excuse it": len(repeats) - excused,
    }
    return broken, {"replies repeated after a kill": excused, "tool calls cut off by a kill": messages - len(calls)}


def unanswered(written, replies):
    return {word for words in written.values() for word in words} - {w for each in replies for w in each.text.split()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"messages": 1000, "chats": 100, "kills": 20, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--through", choices=KINDS, default="telegram")
    sizes = vars(parser.parse_args())
    kind = KINDS[sizes.pop("through")]
    if sizes["chats"] not in OWNERS:
        parser.error(f"--chats is from 1 to {OWNERS[-1]}, the people whom the test gateway allows")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(ScriptedModel()) as model,
        closing(kind()) as app,
        closing(Tekne(Path(folder))) as tekne,
    ):
        tekne.configure(model={"provider": "custom", "default": "m", "base_url": model.url, "context_length": 128000})
        if kind is Webhooks:
            tekne.configure(
                platforms={"webhook": {"extra": {"rate_limit": 10_000, "routes": app.settings(sizes["chats"])}}}
            )
        tekne.env |= {"SSL_CERT_FILE": str(app.certificate)} if kind is Mail else {}
        model.otherwise = step
        broken, allowed = measure(tekne, app, **sizes)
    for name, count in (sizes | broken | allowed).items():
        print(f"{name:44} {count:,}")
    sys.exit(any(broken.values()))


if __name__ == "__main__":
    main()
