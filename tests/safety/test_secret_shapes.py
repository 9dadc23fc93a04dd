"""Secrets that Tekne was never told of. Each is put together here, so that no scanner takes it for a real one."""

import base64
import json
import random
import string

import pytest

from tekne.safety.secret_shapes import looks_secret, mask_assigned, mask_shapes
from tests.support.command import write
from tests.support.scripted import call, shell

chance = random.Random(1)
TAIL = "".join(chance.choices(string.ascii_letters + string.digits, k=60))
BODY = [base64.b64encode(chance.randbytes(51)).decode() for _ in range(5)]
KEY = "\n".join(
    ["-----BEGIN OPENSSH PRIVATE" + " KEY-----", *BODY, "Zm9v==", "-----END OPENSSH PRIVATE" + " KEY-----\n"]
)


def stored(tekne):
    return b"".join(path.read_bytes() for path in tekne.home.glob("state.db*")).decode(errors="replace")


@pytest.mark.parametrize("start", ["sk-proj-", "sk-ant-api03-", "ghp_", "github_pat_", "hf_", "xoxb-1-", "sk_live_"])
def test_tokens(start):
    masked = mask_shapes(json.dumps(f"use\n{start}{TAIL}, please"))
    assert TAIL[:20] not in masked and masked.endswith('], please"') and mask_shapes(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "task-management-and-planning-2026-edition, sk-learn-is-not-a-key-at-all-1",
        "API_KEY = os.environ['API_KEY']",
        "TOKEN=$(cat token.txt) API_KEY=${KEY}",
        "DB_PASSWORD=changeme\nMAX_TOKENS=100000\nSSH_KEY=~/.ssh/deploy",
        "postgres://user:password@localhost and https://example.com:8080/a@b",
        "It starts with -----BEGIN RSA PRIVATE KEY----- and so on.",
    ],
)
def test_look_alikes_are_left_alone(text):
    assert mask_assigned(mask_shapes(text), set()) == text


@pytest.mark.parametrize("value", ["english", "https://example.com/blog/2026", "Qwen3.5-4B-Instruct", "MyProjectName"])
def test_plain_values_do_not_look_secret(value):
    assert not looks_secret(value) and looks_secret(f"{value}/{TAIL[:24]}")


def test_a_private_key_is_masked_however_it_is_read(tekne, model, use):
    write(tekne.root / "user/.ssh/id_ed25519", KEY)
    other = KEY.replace(BODY[2], BODY[2][::-1]).replace(BODY[0], TAIL)
    write(tekne.work / "deploy.pem", other)
    results = use(
        call("read_file", path="~/.ssh/id_ed25519"),
        shell("tail -n +3 ~/.ssh/id_ed25519"),
        call("read_file", path="deploy.pem"),
        shell("cat deploy.pem; echo after"),
    )
    assert all("[secret:private-key]" in each for each in results) and "after" in results[-1]
    assert not [line for line in (*BODY, TAIL, BODY[2][::-1]) if line in model.requests[-1].text + stored(tekne)]


def test_a_known_value_is_masked_where_a_tool_cuts_through_it(tekne, use):
    write(tekne.home / ".env", f"SHOP_SECRET={TAIL}\n")
    write(tekne.work / "end.txt", f"needle {'.' * 260} {TAIL} and more\n")
    write(tekne.work / "start.txt", f"{'.' * 300} {TAIL} {'.' * 70} pin\n")
    write(tekne.work / "near.txt", f"colour {'.' * 160} {TAIL}\n")
    write(tekne.work / "edit.txt", f"old {'.' * 1300} {TAIL} {'.' * 900}\n")
    results = use(
        call("search_files", pattern="needle"),
        call("search_files", pattern="pin"),
        call("patch", path="near.txt", old_string=f"color {'.' * 160}", new_string="x"),
        call("patch", path="edit.txt", old_string="old", new_string="new"),
    )
    for result in results:
        assert "[secret:SHOP_SECRET]" in result and TAIL[:16] not in result and TAIL[-16:] not in result


def test_a_projects_env_is_masked_and_cannot_be_saved_so(tekne, use):
    text = 'PORT=8080\nDB_PASSWORD="tr0ub4dor"\nexport SHOP_KEY=k3y-of-the-shop\nURL=postgres://app:s3same@db/app\n'
    file = write(tekne.work / ".env", text)
    read, printed, refused, _ = use(
        call("read_file", path=".env"),
        shell("cat .env"),
        call("write_file", path=".env", content="DB_PASSWORD=[secret:DB_PASSWORD]"),
        call("patch", path=".env", old_string="8080", new_string="9090"),
        flags=["--yolo"],
    )
    assert "PORT=8080" in read and "is a mask" in refused and file.read_text() == text.replace("8080", "9090")
    assert not [value for value in ("tr0ub4dor", "k3y-of", "s3same") if value in read + printed + stored(tekne)]


def test_a_token_in_a_note_or_a_message_reaches_neither_the_model_nor_the_database(tekne, model):
    write(tekne.home / "memories/MEMORY.md", f"The key is sk-proj-{TAIL}")
    tekne.ask(f"Is the key ghp_{TAIL[::-1]} valid?")
    assert not [each for each in (TAIL, TAIL[::-1]) if each in model.requests[0].text + stored(tekne)]


def test_words_in_the_homes_env_are_left_alone(tekne, model):
    secrets = f"HOOK=https://example.com/{TAIL[:24]}\nMY_SECRET_PHRASE=open sesame\n"
    write(tekne.home / ".env", f"WHISPER_LANGUAGE=english\nBLOG_URL=https://example.org\n{secrets}")
    tekne.ask(f"Reply in english about https://example.org, open sesame and https://example.com/{TAIL[:24]}")
    assert model.requests[0].last.endswith(
        "english about https://example.org, [secret:MY_SECRET_PHRASE] and [secret:HOOK]"
    )
