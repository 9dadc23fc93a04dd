"""Every service here is a mock on loopback, and the model is scripted."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tekne.config.home import Home
from tekne.config.loading import Config
from tekne.features.media.speech import speak, voice_for
from tests.support.awkward_server import PNG
from tests.support.command import write
from tests.support.scripted import call
from tests.support.site import PICTURE, Page

LOOK = "Answer the question about the image."


def saved(result):
    return Path(re.search(r"MEDIA:(.+)", result)[1]).read_bytes()


def test_a_picture_is_looked_at_in_a_call_of_its_own(tekne, model, site, private, use):
    write(tekne.work / "영수증.jpg", PICTURE)
    write(tekne.work / "notes.png", "only text")
    site.pages["/a"] = Page(PICTURE, "image/png")
    tekne.configure(auxiliary={"vision": {"model": "seer"}})
    model.when(LOOK, "12,000 won.", "A dot.")
    sources = ("영수증.jpg", f"{site.url}/a", "notes.png", "gone.png", private.url)
    results = use(*(call("vision_analyze", image_url=each, question="How much?") for each in sources))
    expected = ("12,000 won.", "A dot.", "is not a PNG", "There is no image", "is a private address")
    assert all(words in result for words, result in zip(expected, results, strict=True)), results
    assert [(each["model"], "How much?" in each.text, PNG in each.text) for each in model.background[LOOK]] == [
        ("seer", True, True)
    ] * 2
    assert PNG not in model.requests[-1].text


def test_pictures_and_speech_come_from_a_server_with_openais_api(tekne, site, use):
    write(tekne.home / ".env", "OPENAI_API_KEY=for-openai-alone\n")
    write(tekne.work / "in.png", PICTURE)
    tekne.configure(image_gen={"base_url": f"{site.url}/v1", "model": "sd"})
    tekne.configure(tts={"provider": "openai", "openai": {"base_url": f"{site.url}/v1", "api_key": "local-key"}})
    site.pages |= dict.fromkeys(("/v1/images/generations", "/v1/images/edits"), Page({"data": [{"b64_json": PNG}]}))
    site.pages["/v1/audio/speech"] = Page(b"ID3sound", "audio/mpeg")
    drawn, changed, spoken, _, guarded, long = use(
        call("image_generate", prompt="한옥", aspect_ratio="portrait"),
        call("image_generate", prompt="At night", image_url="in.png"),
        call("text_to_speech", text="안녕하세요"),
        call("text_to_speech", text="Hello", output_path="out/hello.mp3"),
        call("text_to_speech", text="Hello", output_path=str(tekne.home / "hello.mp3")),
        call("text_to_speech", text="a" * 5000),
    )
    draw, change, say, _ = site.requests
    assert json.loads(draw.body) == {"model": "sd", "prompt": "한옥", "size": "1024x1536"}
    assert draw.headers["Authorization"] is None
    assert PICTURE in change.body
    assert saved(drawn) == saved(changed) == PICTURE
    assert json.loads(say.body)["input"] == "안녕하세요"
    assert say.headers["Authorization"] == "Bearer local-key"
    assert saved(spoken) == (tekne.work / "out" / "hello.mp3").read_bytes() == b"ID3sound"
    assert "Denied" in guarded
    assert "1 to 4,096 characters" in long


def test_fals_picture_is_fetched_from_the_address_that_it_gives(tekne, site, use):
    tekne.configure(image_gen={"provider": "fal", "base_url": site.url, "api_key": "id:secret", "model": "fal-ai/x"})
    site.pages |= {"/fal-ai/x": Page({"images": [{"url": f"{site.url}/a.png"}]}), "/a.png": Page(PICTURE, "image/png")}
    (drawn,) = use(call("image_generate", prompt="A fox"))
    assert saved(drawn) == PICTURE
    assert json.loads(site.requests[0].body) == {"prompt": "A fox", "image_size": "landscape_16_9"}
    assert [each.headers["Authorization"] for each in site.requests] == ["Key id:secret", None]


def test_speech_needs_no_key_with_the_real_edge_library(tmp_path, monkeypatch):
    heard = []

    async def serve(request):
        await (socket := web.WebSocketResponse()).prepare(request)
        heard.extend([await socket.receive_str(), await socket.receive_str()])
        head = b"X-RequestId:1\r\nContent-Type:audio/mpeg\r\nPath:audio\r\n"
        for part in (b"one", b"two"):
            await socket.send_bytes(len(head).to_bytes(2) + head + part)
        await socket.send_str("Path:turn.end\r\n\r\n")
        await socket.receive()
        return socket

    async def spoken():
        app = web.Application()
        app.router.add_get("/", serve)
        async with TestServer(app) as server:
            monkeypatch.setattr("edge_tts.communicate.WSS_URL", f"ws://127.0.0.1:{server.port}/?a=b")
            monkeypatch.setenv("no_proxy", "*")
            return await speak(Config.parse(Home(tmp_path), ""), None, "3 < 4 입니다")

    assert asyncio.run(spoken()).mp3 == b"onetwo"
    assert re.search(r"ko-KR, SunHiNeural.*3 &lt; 4 입니다", heard[1])


@pytest.mark.parametrize(
    ("text", "chosen", "voice"),
    [
        ("Tomorrow the meeting with 민지 moves to the small room", "en-GB-RyanNeural", "en-GB-RyanNeural"),
        ("今天天气很好", "en-US-AriaNeural", "zh-CN-XiaoxiaoNeural"),
        ("今日は晴れです", "en-US-AriaNeural", "ja-JP-NanamiNeural"),
        ("오늘은 맑아요", "ko-KR-InJoonNeural", "ko-KR-InJoonNeural"),
    ],
)
def test_the_voice_suits_the_script(text, chosen, voice):
    assert voice_for(text, chosen) == voice
