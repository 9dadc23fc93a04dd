import base64
import io
import json
import random
import re

import pytest
from PIL import Image as Pillow

from tekne.contracts.messages import Image
from tekne.models.images import fitted
from tests.support.command import write
from tests.support.scripted import Refuse, call, shell


def saved(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def plain(colour, size=(8, 8)):
    return saved(Pillow.new("RGB", size, colour))


def refitted(data, kind):
    image = fitted(Image(f"image/{kind}", data))
    opened = Pillow.open(io.BytesIO(image.data))
    assert image.media_type == Pillow.MIME[opened.format] and len(base64.b64encode(image.data)) <= 5_000_000
    return opened


def images_in(body):
    found = re.findall(r"iVBORw0KGg[\w+/=]+", json.dumps(body))
    return [Pillow.open(io.BytesIO(base64.b64decode(each))) for each in found]


def colours_in(body):
    return [each.getpixel((0, 0)) for each in images_in(body)]


def test_a_tall_screenshot_is_scaled_in_every_request(speaking, vendor):
    tekne, original = speaking("messages"), plain("red", (100, 10_000))
    tekne.ask("What is this?", "--image", write(tekne.work / "a.png", original))
    tekne.ask("And?", "-c")
    assert [[each.size for each in images_in(received.body)] for received in vendor.calls] == [[(20, 2000)]] * 2


def test_an_image_within_the_limits_or_one_that_cannot_be_decoded_is_sent_as_it_is():
    for data in (plain("red", (2000, 2000)), plain("red", (3000, 3000))[:200], b"\x89PNG broken"):
        assert fitted(Image("image/png", data)).data == data


def test_even_noise_comes_under_five_megabytes():
    noise = Pillow.frombytes("RGB", (2000, 2000), random.Random(1).randbytes(12_000_000))
    assert refitted(saved(noise, compress_level=0), "png").size == (2000, 2000)


def test_a_photo_stays_upright():
    exif = Pillow.Exif()
    exif[0x0112] = 6
    assert refitted(saved(Pillow.new("RGB", (4000, 100)), "JPEG", exif=exif), "jpeg").size == (50, 2000)


@pytest.mark.parametrize(
    ("mode", "level", "kind", "pixel"),
    [
        ("RGBA", (9, 9, 9, 0), "webp", (0, 0, 0, 0)),
        ("RGB", (255, 0, 0), "gif", (255, 0, 0)),
        ("I;16", 32_768, "png", (128, 128, 128)),
        ("CMYK", (0, 0, 0, 0), "jpeg", (255, 255, 255)),
    ],
)
def test_every_kind_becomes_png_or_jpeg_and_looks_the_same(mode, level, kind, pixel):
    opened = refitted(saved(Pillow.new(mode, (2400, 24), level), kind), kind)
    assert opened.format in ("PNG", "JPEG") and opened.getpixel((0, 0)) == pixel


@pytest.mark.parametrize(
    ("wire", "refusal"),
    [
        ("chat_completions", Refuse(500, "image input is not supported - hint: you may need to provide the mmproj")),
        ("responses", Refuse(404, "No endpoints found that support image input")),
        ("messages", Refuse(400, "参数有误")),
    ],
)
def test_a_model_with_no_vision_says_so_once_and_the_session_goes_on(speaking, vendor, wire, refusal):
    tekne = speaking(wire)
    vendor.otherwise = lambda body: refusal if images_in(body) else "I cannot see it."
    first = tekne.ask("What is this?", "--image", write(tekne.work / "a.png", plain("red")))
    second = tekne.ask("Never mind. Hello?", "-c")
    assert first.stderr.count("refused an image") == 1 and refusal.message in first.stderr
    assert first.stdout == second.stdout == "I cannot see it.\n" and "image" not in second.stderr
    assert [len(images_in(received.body)) for received in vendor.calls] == [1, 0, 0]
    assert "An image was left out here" in json.dumps(vendor.calls[-1].body)


def test_only_the_refused_image_is_left_out_and_only_for_the_model_that_refused_it(speaking, vendor):
    tekne, red, green, blue = speaking("chat_completions"), (255, 0, 0), (0, 255, 0), (0, 0, 255)
    vendor.otherwise = lambda body: Refuse(400) if body["model"] == "m" and green in colours_in(body) else "Seen."
    for turn, colour in enumerate([red, green, blue]):
        tekne.ask("And this?", "--image", write(tekne.work / "a.png", plain(colour)), *["-c"] * bool(turn))
    assert colours_in(vendor.calls[-1].body) == [red, blue]
    tekne.ask("All three?", "-c", "-m", "other")
    assert colours_in(vendor.calls[-1].body) == [red, green, blue]


def test_a_refusal_for_another_reason_loses_no_image(speaking, vendor):
    tekne = speaking("chat_completions")
    vendor.script(Refuse(400, "bad temperature"), Refuse(400, "bad temperature"), shell("true"))
    run = tekne.ask("What is this?", "--image", write(tekne.work / "a.png", plain("red")), code=1)
    assert "bad temperature" in run.stderr and "refused an image" not in run.stderr
    tekne.ask("Again.", "-c")
    assert len(images_in(vendor.calls[-1].body)) == 1


def test_a_model_listed_without_vision_is_sent_no_image_and_the_vision_tool_fails_instead_of_guessing(speaking, vendor):
    tekne = speaking("ollama")
    vendor.routes["/api/show"] = {"model_info": {}, "capabilities": ["completion", "tools"]}
    vendor.script(call("vision_analyze", image_url="a.png", question="What?"))
    assert "m takes no images" in tekne.ask("Look.", "--image", write(tekne.work / "a.png", plain("red"))).stderr
    assert [images_in(received.body) for received in vendor.calls] == [[], []]
    assert "auxiliary.vision" in vendor.calls[-1].body["messages"][-1]["content"]
