"""Speech over the Realtime API, and what images and speech cost. Services are mocks, and the model is scripted."""

import base64
import json
import re
import threading
from pathlib import Path

import pytest
from openai.types import ImagesResponse
from openai.types.realtime import RealtimeResponseUsage, ResponseCreateEvent
from websockets.sync.server import serve

from tekne.config.home import Home
from tekne.config.loading import Config
from tekne.features.media.prices import MediaTokens, priced
from tekne.features.media.providers import image_service, speech_service, transcription_service
from tekne.net.fetch import decoded
from tests.support.awkward_server import PNG
from tests.support.command import write
from tests.support.scripted import call, shell
from tests.support.site import Page

SECOND = base64.b64encode(bytes(range(240)) * 200).decode()
SPEECH_USAGE = {
    "input_tokens": 100,
    "output_tokens": 1200,
    "output_token_details": {"text_tokens": 200, "audio_tokens": 1000},
}
PICTURE_USAGE = {
    "input_tokens": 1100,
    "input_tokens_details": {"text_tokens": 100, "image_tokens": 1000},
    "output_tokens": 2000,
    "total_tokens": 3100,
}


def media_usage(tekne):
    rows = (each for each in tekne.json("usage") if each["purpose"] in ("image_gen", "tts", "stt"))
    return {each["purpose"]: (each["calls"], each["usage"]["cost_usd"]) for each in rows}


def reading_of(text):
    yield {"type": "session.created", "session": {}}
    if text == "Refuse":
        yield {"type": "error", "error": {"type": "invalid_request_error", "message": "Invalid value: 'x'."}}
        return
    yield from [{"type": "response.output_audio.delta", "delta": SECOND}] * 2
    yield {"type": "response.output_audio_transcript.delta", "delta": "Four." if "2 + 2" in text else f"{text}!"}
    ending = {"status": "completed", "status_details": None, "usage": SPEECH_USAGE}
    if text == "Filter":
        ending |= {"status": "incomplete", "status_details": {"reason": "content_filter"}}
    if text != "Drop":
        yield {"type": "response.done", "response": ending}


@pytest.fixture
def realtime():
    """The Realtime API, with OpenAI's SDK as the judge of each request."""

    def answer(socket):
        request = ResponseCreateEvent.model_validate_json(socket.recv()).response
        server.seen.append((socket.request.path, socket.request.headers["Authorization"], request.audio.output.voice))
        for event in reading_of(request.input[0].content[0].text):
            socket.send(json.dumps(event))

    with serve(answer, "127.0.0.1", 0) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.socket.getsockname()[1]}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server


def test_realtime_speech_becomes_an_mp3_and_never_passes_for_whole_when_it_is_not(tekne, realtime, use):
    voice = {"base_url": realtime.url, "api_key": "local-key", "model": "gpt-realtime-2.1-mini", "price": 1000}
    tekne.configure(tts={"provider": "openai", "openai": voice | {"voice": "nova"}})
    texts = ("안녕하세요", "What is 2 + 2?", "Refuse", "Filter", "Drop")
    spoken, answered, refused, filtered, dropped = use(*(call("text_to_speech", text=each) for each in texts))
    assert realtime.seen[0] == ("/v1/realtime?model=gpt-realtime-2.1-mini", "Bearer local-key", "marin")
    mp3 = Path(re.fullmatch(r"MEDIA:(.+\.mp3)", spoken)[1]).read_bytes()
    assert mp3[:2] == b"\xff\xf3"
    assert len(mp3) * 8 / 64_000 == pytest.approx(2, abs=0.15), "seconds"
    assert "changed the words, and said: Four." in answered
    for result, words in ((refused, "Invalid value"), (filtered, "content_filter"), (dropped, "closed early")):
        assert words in result
        assert "MEDIA:" not in result
    assert media_usage(tekne) == {"tts": (4, pytest.approx(0.029))}


@pytest.mark.parametrize(
    ("written", "model"),
    [
        ("{}", "gpt-realtime-2.1-mini"),
        ("{model: tts-1-hd}", "gpt-realtime-2.1-mini"),
        ("{model: gpt-4o-mini-tts-2025-12-15, base_url: 'https://api.openai.com/v1/'}", "gpt-realtime-2.1-mini"),
        ("{model: gpt-realtime-2.1}", "gpt-realtime-2.1"),
        ("{model: tts-1, base_url: 'http://localhost:8880/v1'}", "tts-1"),
        ("{base_url: 'http://localhost:8880/v1'}", "gpt-4o-mini-tts"),
    ],
)
def test_openais_retired_speech_models_are_replaced_at_its_own_address_alone(tmp_path, monkeypatch, written, model):
    monkeypatch.setattr("os.environ", {"OPENAI_API_KEY": "key-123456"})
    assert speech_service(Config.parse(Home(tmp_path), f"tts: {{provider: openai, openai: {written}}}")).model == model


@pytest.mark.parametrize(
    ("choose", "written", "usage", "dollars"),
    [
        (image_service, "image_gen: {provider: fal}", None, 0.006),
        (image_service, "image_gen: {provider: fal, model: fal-ai/other}", None, None),
        (image_service, "image_gen: {provider: openai}", PICTURE_USAGE, (100 * 5 + 1000 * 8 + 2000 * 30) / 1e6),
        (image_service, "image_gen: {base_url: 'http://localhost:8080/v1'}", PICTURE_USAGE, None),
        (speech_service, "tts: {provider: openai}", SPEECH_USAGE, (100 * 0.6 + 200 * 2.4 + 1000 * 20) / 1e6),
        (transcription_service, "stt: {provider: groq}", {"seconds": 3600}, 0.04),
        (transcription_service, "stt: {provider: openai}", {"seconds": 60}, 0.006),
        (
            transcription_service,
            "stt: {provider: openai, openai: {model: gpt-4o-transcribe}}",
            {"input_tokens": 100, "output_tokens": 10, "input_token_details": {"audio_tokens": 100}},
            0.0007,
        ),
    ],
)
def test_the_default_models_have_a_price(tmp_path, monkeypatch, choose, written, usage, dollars):
    monkeypatch.setattr("os.environ", {"OPENAI_API_KEY": "key-123456", "FAL_KEY": "id:secret", "GROQ_API_KEY": "k"})
    service = choose(Config.parse(Home(tmp_path), written))
    tokens = usage and decoded("openai", json.dumps(usage).encode(), MediaTokens)
    assert priced(service, tokens, 1).cost_usd == pytest.approx(dollars)


def test_another_servers_speech_is_counted_by_the_character_and_in_the_runs_cost(tekne, model, site):
    voice = {"base_url": site.url, "model": "voice-realtime-0.5b", "price": 2000}
    tekne.configure(tts={"provider": "openai", "openai": voice}, model={"price": {"input": 0, "output": 0}})
    site.pages["/audio/speech"] = Page(b"ID3sound", "audio/mpeg")
    model.script(call("text_to_speech", text="안녕하세요"), "Done.")
    ended = json.loads(tekne.run("chat", "-q", "Go.", "--json").stdout.splitlines()[-1])
    assert media_usage(tekne) == {"tts": (1, 0.01)}
    assert ended["usage"]["cost_usd"] == 0.01


def test_the_mocks_usage_is_what_the_sdk_describes():
    assert ImagesResponse.model_validate({"created": 1, "usage": PICTURE_USAGE}).usage.model_extra == {}
    assert RealtimeResponseUsage.model_validate(SPEECH_USAGE).model_extra == {}


def test_the_daily_cap_stops_pictures_and_speech_within_one_step(tekne, model, site):
    tekne.configure(
        image_gen={"base_url": site.url, "price": 0.04},
        tts={"provider": "openai", "openai": {"base_url": site.url}},
        usage={"daily_cost_cap_usd": 0.05},
    )
    site.pages["/images/generations"] = Page({"data": [{"b64_json": PNG}], "usage": PICTURE_USAGE})
    model.script([*(call("image_generate", prompt=each) for each in "abc"), call("text_to_speech", text="Hello")])
    assert "daily cap is $0.05" in tekne.run("chat", "-Q", "-q", "Go.", code=1).stderr
    assert len(site.requests) == 2
    assert media_usage(tekne) == {"image_gen": (2, 0.08)}


def test_an_unknown_price_is_listed_and_said_once_and_a_lost_picture_still_counts(tekne, model, site):
    tekne.configure(image_gen={"provider": "fal", "base_url": site.url, "model": "x"}, usage={"daily_cost_cap_usd": 5})
    site.pages["/x"] = Page({"images": [{"url": f"{site.url}/gone.png"}]})
    model.script(call("image_generate", prompt="a"), call("image_generate", prompt="b"), "Done.")
    assert tekne.ask("Go.").stderr.count("Set image_gen.price") == 1
    assert "HTTP 404" in model.requests[-1].last
    assert media_usage(tekne) == {"image_gen": (2, None)}


@pytest.mark.parametrize(
    ("provider", "length"), [("openai", {"usage": {"type": "duration", "seconds": 90}}), ("groq", {"duration": 90.0})]
)
def test_transcription_is_counted_and_stops_at_the_daily_cap(tekne, model, site, provider, length):
    tekne.env["GROQ_BASE_URL"] = site.url
    tekne.configure(
        stt={"provider": provider, "openai": {"base_url": site.url, "price": 0.04}}, usage={"daily_cost_cap_usd": 0.05}
    )
    site.pages["/audio/transcriptions"] = Page({"text": "Hello.", **length})
    write(tekne.work / "a.ogg", b"OggS\0")
    model.script([call("read_file", path="a.ogg"), shell("true"), call("read_file", path="a.ogg")])
    assert "daily cap is $0.05" in tekne.run("chat", "-Q", "-q", "Go.", code=1).stderr
    assert len(site.requests) == 1 and media_usage(tekne) == {"stt": (1, 0.06)}


def test_a_runs_cost_is_all_that_the_ledger_holds_for_it(tekne, model, site):
    tekne.configure(
        model={"context_length": 8192, "price": {"input": 5, "output": 5}},
        stt={"provider": "openai", "openai": {"base_url": site.url, "price": 0.04}},
        learning={"review": False},
    )
    site.pages["/audio/transcriptions"] = Page({"text": "Hello.", "usage": {"type": "duration", "seconds": 90}})
    write(tekne.work / "a.ogg", b"OggS\0")
    write(tekne.work / "a.png", base64.b64decode(PNG))
    model.count = lambda request: request.size // 3
    model.when("Summar", *["Work so far."] * 9)
    steps = [call("read_file", path="a.ogg"), call("vision_analyze", image_url="a.png"), "A dot."]
    model.script(*steps, *(shell(f"seq {start} 3000") for start in range(8)), "Done.")
    cost, spent = tekne.events("Go.")[-1]["usage"]["cost_usd"], tekne.json("usage")
    assert {each["purpose"] for each in spent} == {"chat", "compression", "vision", "stt"}
    assert cost == pytest.approx(sum(each["usage"]["cost_usd"] for each in spent))


def test_images_count_against_a_goals_budget(tekne, model, site):
    tekne.configure(image_gen={"base_url": site.url, "price": 3}, model={"price": {"input": 0, "output": 0}})
    site.pages["/images/generations"] = Page({"data": [{"b64_json": PNG}]})
    model.script(*[call("image_generate", prompt="a"), "Drawn."] * 3)
    assert "which is its budget" in tekne.ask("Draw", "--check", "false", "--until-pass", code=1).stderr
    assert len(site.requests) == 2
