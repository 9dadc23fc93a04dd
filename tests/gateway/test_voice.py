"""Voice notes, with real Ogg Opus from espeak-ng and a real Whisper model. The chat's model is scripted."""

import io
import re
import wave
from contextlib import closing

import pytest
from aiohttp import web

from tekne.features.media.audio import as_ogg_opus
from tests.support.chat_apps.base import MockPlatform
from tests.support.command import eventually, write
from tests.support.gateway import Gateway
from tests.support.scripted import call
from tests.support.whisper import speech, whisper_model


def silence():
    with wave.open(written := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(bytes(64_000))
    return written.getvalue()


class Services(MockPlatform):
    """A model hub with one file, and OpenAI's audio API."""

    def __init__(self, weights=None):
        self.weights, self.heard, self.spoken = weights, [], []
        super().__init__()

    def routes(self):
        async def download(request):
            return web.FileResponse(self.weights, headers={"X-Repo-Commit": "0" * 40})

        async def transcribe(request):
            form = await request.post()
            self.heard.append((form["model"], form["file"].filename))
            return web.json_response({"text": "/new 내일 날씨"})

        async def speak(request):
            self.spoken.append((await request.json())["input"])
            return web.Response(body=silence())

        return [
            web.get("/ggerganov/whisper.cpp/resolve/main/ggml-base.bin", download),
            web.post("/audio/transcriptions", transcribe),
            web.post("/audio/speech", speak),
        ]


@pytest.mark.external
@pytest.mark.timeout(400)
def test_a_voice_note_is_heard_and_holds_up_nobody(tekne, model, telegram, plan):
    with closing(Services(whisper_model("tiny"))) as hub:
        tekne.env["HF_ENDPOINT"] = hub.url
        Gateway(tekne, telegram).start()
        english = telegram.write(1, "", file=("voice.ogg", speech("Please tell me what the weather is like today.")))
        telegram.ask(2, word := plan(), f"re {word}")
        assert not any("🎤" in each.text for each in telegram.replies(english))
        assert "weather" in telegram.reply(english, "🎤").text
    eventually(lambda: any("weather" in each.last for each in model.requests))
    tekne.configure(stt={"local": {"language": "ko"}})  # Whisper does not take espeak-ng's Korean for Korean.
    korean = speech("안녕하세요. 오늘 날씨가 어떤지 알려 주세요. 감사합니다.", "ko")
    assert re.search("[가-힣]{2}", telegram.ask(1, "", "🎤", file=("voice.ogg", korean)).text)
    asked = len(model.requests)
    for data, answer in ((as_ogg_opus(silence()), "I heard no words"), (b"OggS and no more", "damaged")):
        telegram.ask(3, "", answer, file=("voice.ogg", data))
    assert len(model.requests) <= asked + 1


@pytest.mark.external
def test_read_file_transcribes(tekne, use):
    tekne.configure(stt={"local": {"model": str(whisper_model())}})
    write(
        tekne.work / "회의.ogg",
        speech("大家好，我是中国人，我们现在在北京学习中文。今天的天气非常好，谢谢大家。", "cmn-latn-pinyin+f3"),
    )
    write(tekne.work / "list.mp3", "#EXTM3U\n#EXTINF:1\n회의.ogg\n")
    heard, playlist = use(call("read_file", path="회의.ogg"), call("read_file", path="list.mp3"))
    assert re.search(r"^\[Transcript]\n.*[一-鿿]{2}", heard) and "damaged" in playlist


def test_a_service_can_hear_and_replies_can_be_spoken(tekne, model, telegram):
    with closing(Services()) as services:
        hosted = {"provider": "openai", "openai": {"base_url": services.url}}
        tekne.configure(stt=hosted, tts=hosted)
        model.otherwise = "**맑음** https://example.com/x"
        gateway = Gateway(tekne, telegram).start()
        telegram.ask(1, "/voice on", "by voice")
        gateway.stop()
        gateway.start()
        telegram.ask(1, "Typed.", "맑음")
        written = telegram.write(1, "", file=("note.opus", b"sound"))
        name, sound = eventually(lambda: next((each.file for each in telegram.replies(written) if each.file), None))
        assert (name, sound[:4], sound[28:36]) == ("a voice message", b"OggS", b"OpusHead")
        assert services.spoken == ["맑음"] and services.heard == [("whisper-1", "audio.ogg")]
        assert "Typed." in model.requests[-1].text and "/new 내일 날씨" in model.requests[-1].last
    telegram.ask(1, "/voice tts", "every reply")
    written = telegram.write(1, "Again.")
    assert telegram.reply(written, "could not say that aloud") and telegram.reply(written, "맑음")
