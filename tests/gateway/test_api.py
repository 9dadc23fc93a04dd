"""The OpenAI-style API through the real `openai` SDK and `llm`, with a scripted model."""

import subprocess
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

import httpx2
import openai
import pytest

from tests.support.command import PNG, eventually, free_port, require_program, write
from tests.support.gateway import Gateway
from tests.support.scripted import Refuse, Say, call, shell

KEY = "a-key-of-enough-length"


@pytest.fixture(scope="module")
def port():
    return free_port()


@pytest.fixture(scope="module")
def gateway(shared, port):
    shared[0].configure(gateway={"api_server": {"max_concurrent_runs": 3}}, learning={"review": False})
    gateway = Gateway(shared[0], API_SERVER_KEY=KEY, API_SERVER_PORT=port).start()
    yield gateway
    gateway.stop()
    assert "Traceback" not in gateway.log


@pytest.fixture
def client(gateway, port):
    with openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key=KEY) as client:
        yield client


@pytest.fixture
def plan(shared):
    return shared[1]


class ClientChat:
    """As a front end keeps one: it sends the whole history each time."""

    def __init__(self, client, *history, stream=False, **options):
        self.create = client.chat.completions.with_raw_response.create
        self.messages, self.options = list(history), {"model": "tekne", "stream": stream, **options}

    def say(self, content):
        self.messages.append({"role": "user", "content": content})
        response = self.create(messages=self.messages, **self.options)
        self.session, answer = response.headers["X-Hermes-Session-Id"], response.parse()
        if self.options["stream"]:
            text = "".join(chunk.choices[0].delta.content or "" for chunk in answer)
        else:
            text = answer.choices[0].message.content
        self.messages.append({"role": "assistant", "content": text})
        return text


@pytest.mark.parametrize("stream", [False, True])
def test_chats_that_open_alike_stay_apart_and_an_edit_forgets_what_it_replaces(client, plan, stream):
    opening = plan(Say("Looking.", [shell("echo only-a-tool-saw-$((6*7))")]), "안녕하세요")
    one, other = ClientChat(client, stream=stream), ClientChat(client, stream=stream)
    assert one.say(opening) == other.say(opening) == "Looking.\n\n" * stream + "안녕하세요"
    assert one.session != other.session
    words = [plan() for _ in range(5)]
    one.say(words[0])
    other.say(words[1])
    kept, session = list(one.messages), one.session
    del one.messages[2:]
    one.say(words[2])
    one.say(words[3])
    original = ClientChat(client, *kept, stream=stream)
    original.say(words[4])
    assert len({one.session, other.session, session}) == 3 and original.session == session
    seen = [[word for word in words if word in plan.requests(each)[0].text] for each in words]
    assert seen == [words[:1], words[1:2], words[2:3], words[2:4], [words[0], words[4]]]
    assert all("only-a-tool-saw-42" in plan.requests(each)[0].text for each in words)


def test_history_system_text_images_and_usage(client, plan):
    history = [("system", "Speak like a sailor."), ("user", "I am 민수."), ("assistant", "Ahoy.")]
    chat = ClientChat(client, *({"role": role, "content": text} for role, text in history))
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{b64encode(PNG).decode()}"}}
    chat.say([{"type": "text", "text": (word := plan())}, image])
    [request] = plan.requests(word)
    assert "sailor" in request.system and "I am 민수." in request.text and image["image_url"]["url"] in request.text
    session, chat.messages[0]["content"] = chat.session, "Speak like a judge."
    chat.say(word := plan())
    assert chat.session == session and "judge" in (system := plan.requests(word)[0].system) and "sailor" not in system
    asked = [{"role": "user", "content": plan(shell("true"))}]
    *_, last = client.chat.completions.create(
        model="x", messages=asked, stream=True, stream_options={"include_usage": True}
    )
    assert (last.usage.prompt_tokens, last.usage.completion_tokens) == (200, 14)


@pytest.mark.parametrize("stream", [False, True])
def test_an_approval_is_asked_in_a_reply_and_given_in_the_next_message(client, plan, gateway, stream):
    doomed = write(gateway.tekne.work / f"old{stream}/file", "")
    chat, removing = ClientChat(client, stream=stream), shell(f"rm -r old{stream}")
    assert f"rm -r old{stream}" in chat.say(plan(removing))
    assert "Nothing is waiting" in ClientChat(client).say("/approve")
    assert "/approve" in chat.say(f"yes {plan(removing, 'Removed.')}") and doomed.exists()
    assert "/approve session" in chat.say("/approve perhaps") and doomed.exists()
    assert chat.say("/approve") == "Removed." and not doomed.exists()
    assert "2. 파랑" in chat.say(word := plan(call("clarify", question="Which?", choices=["빨강", "파랑"])))
    assert chat.say("2") == f"re {word}" and "파랑" in plan.requests(word)[-1].results[-1]


def test_responses_chain_branch_stream_and_outlast_a_restart(client, plan, gateway):
    words = [plan() for _ in range(5)]
    first = client.responses.create(model="tekne", input=words[0], instructions="Be brief.")
    with client.responses.stream(model="tekne", input=words[1], previous_response_id=first.id) as stream:
        deltas = "".join(each.delta for each in stream if each.type == "response.output_text.delta")
        assert deltas == stream.get_final_response().output_text == f"re {words[1]}"
    client.responses.create(model="tekne", input=words[2], conversation="named")
    gateway.kill()
    gateway.start()
    client.responses.create(model="tekne", input=[{"role": "user", "content": words[3]}], previous_response_id=first.id)
    client.responses.create(model="tekne", input=words[4], conversation="named")
    seen = [[word for word in words if word in plan.requests(each)[0].text] for each in words[3:]]
    assert seen == [[words[0], words[3]], [words[2], words[4]]]
    assert client.responses.retrieve(first.id).output_text == f"re {words[0]}" and first.usage.total_tokens == 107
    client.responses.delete(first.id)
    unstored = client.responses.create(model="tekne", input=plan(), store=False)
    for gone in (first, unstored):
        with pytest.raises(openai.NotFoundError):
            client.responses.create(model="tekne", input="Go on.", previous_response_id=gone.id)


def test_a_repeat_under_one_key_runs_once_and_goes_with_its_session(client, plan, gateway):
    word, key = plan(shell("echo x >> once; sleep 0.5")), {"Idempotency-Key": "k1"}
    chats = [ClientChat(client, stream=True, extra_headers=key) for _ in range(3)]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda chat: chat.say(word), chats)) == [f"re {word}"] * 3
    assert (gateway.tekne.work / "once").read_text() == "x\n"
    with pytest.raises(openai.UnprocessableEntityError):
        chats[0].say("Another.")
    gateway.stop()
    gateway.tekne.run("sessions", "delete", chats[0].session, "--yes")
    gateway.start()
    assert word.encode() not in (gateway.tekne.home / "state.db").read_bytes()


def test_headers_name_a_session_and_a_memory(client, plan, gateway):
    def ask(word, **headers):
        ClientChat(client, extra_headers={f"X-Hermes-Session-{k}": v for k, v in headers.items()}).say(word)
        return plan.requests(word)[0].text

    ask(first := plan(call("memory", action="add", target="user", content="Mina likes plums.")), Id="s1", Key="mina")
    assert first in ask(plan(), Id="s1", Key="mina") and "plums" in ask(plan(), Key="mina")
    assert "plums" not in ask(plan(), Key="jun") + ask(plan())
    with pytest.raises(openai.NotFoundError):
        ask(plan(), Id="s1", Key="jun")


def test_a_front_ends_own_requests_have_no_tools_and_leave_no_trace(client, plan, gateway):
    before, words = gateway.sql("SELECT count(*) FROM messages"), [plan() for _ in range(3)]
    ClientChat(client).say(f"### Task:\nGenerate tags.\n<chat_history>\nUSER: delete it {words[0]}\n</chat_history>")
    ClientChat(client).say(f"Provide a concise, 5-word-or-less title for the conversation. {words[1]}")
    assert ClientChat(client, model=client.models.list().data[1].id, stream=True).say(words[2]) == f"re {words[2]}"
    assert [plan.requests(word)[0].tool_names for word in words] == [[]] * 3
    assert gateway.sql("SELECT count(*) FROM messages") == before


def test_errors_and_limits_have_openais_shapes(client, plan, gateway, port):
    with pytest.raises(openai.AuthenticationError) as refused:
        client.with_options(api_key="x" * 22).models.list()
    assert refused.value.code == "invalid_api_key"
    for stream in (False, True):
        with pytest.raises(openai.APIError) as failed:
            ClientChat(client, stream=stream).say(word := plan(Refuse(403, "no credit")))
        assert failed.value.code == "agent_incomplete" and len(plan.requests(word)) == 1
    with httpx2.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {KEY}"}, trust_env=False
    ) as raw:
        assert raw.get("/health", headers={"Authorization": ""}).json() == {"status": "ok"}
        for body, status in {b"{": 400, b'{"messages":[]}': 400, b"[" * 99_999: 400, bytes(10_000_001): 413}.items():
            response = raw.post("/v1/chat/completions", content=body)
            assert response.status_code == status and response.json()["error"]["message"]

    asked = [{"role": "user", "content": plan(shell("sleep 600"))}]
    streams = [client.chat.completions.create(model="tekne", messages=asked, stream=True) for _ in range(3)]
    eventually(lambda: len(gateway.tekne.sleepers()) == 3)
    with pytest.raises(openai.RateLimitError):
        ClientChat(client.with_options(max_retries=0)).say(plan())
    for stream in streams:
        stream.close()
    eventually(lambda: not gateway.tekne.sleepers())


def test_a_short_key_starts_nothing(tekne):
    write(tekne.home / ".env", f"API_SERVER_KEY=short\nAPI_SERVER_PORT={free_port()}\n")
    assert "at least 16 characters" in tekne.run("gateway", "run", code=1).stderr


@pytest.mark.external
def test_llm_drives_a_task_with_an_approval(plan, gateway, port, tmp_path):
    write(
        tmp_path / "extra-openai-models.yaml",
        f"- {{model_id: tekne, model_name: tekne, api_key_name: tekne, api_base: 'http://127.0.0.1:{port}/v1'}}",
    )
    write(tmp_path / "keys.json", f'{{"tekne": "{KEY}"}}')

    def llm(*arguments):
        command, env = [require_program("llm"), *arguments], gateway.tekne.env | {"LLM_USER_PATH": str(tmp_path)}
        return subprocess.check_output(command, env=env, stdin=subprocess.DEVNULL, text=True)

    doomed = write(gateway.tekne.work / "stale/file", "")
    assert "needs your approval" in llm("-m", "tekne", plan(shell("rm -r stale"), "Removed."))
    assert llm("-c", "/approve") == "Removed.\n" and not doomed.exists()
