"""The chat in a real Chromium, with a scripted model."""

import re
from contextlib import closing

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.command import PNG, eventually, require_program, write
from tests.support.scripted import Say, call, finish, shell
from tests.web.test_dashboard import HOSTILE, serving

pytestmark = pytest.mark.external
expect.set_options(timeout=60_000)

WAIT = "echo begun; while [ ! -e go ]; do sleep 0.05; done; echo ended"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium"))


@pytest.fixture
def address(tekne):
    with serving(tekne) as address:
        yield address


@pytest.fixture
def page(browser, address):
    with closing(browser.new_context()) as context:
        errors, page = [], context.new_page()
        page.on("pageerror", errors.append)
        page.goto(address)
        yield page
        assert not errors


def say(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def shows(page, text):
    expect(page.get_by_role("log")).to_contain_text(text)


def test_a_task_with_an_approval_a_reload_a_correction_and_its_note(tekne, model, page):
    tekne.configure(learning={"review": True, "idle_seconds": 1})
    old = write(tekne.work / "build/old.o", "")
    model.script(
        shell("rm -r build"), shell(WAIT), call("write_file", path="log.txt", content="cleaned\n"), "**Clean.**입니다"
    )
    say(page, "빌드 폴더를 지워 줘")
    shows(page, "This needs your approval")
    page.reload()
    assert old.exists()
    press(page, "Allow once")
    expect(page.locator("#running-0-0 pre")).to_contain_text("begun")
    say(page, "Then write a log.")
    expect(page.locator(".unread")).to_contain_text("Then write a log.")

    url, context = page.url, page.context
    second = context.new_page()
    page.goto("about:blank")
    write(tekne.work / "go", "")
    eventually((tekne.work / "log.txt").exists)
    for tab in (page, second):
        tab.goto(url)
        expect(tab.locator(".reply strong")).to_have_text(["Clean."])
        expect(tab.locator(".asked")).to_have_text(["빌드 폴더를 지워 줘", "Then write a log."])
        expect(tab.locator(".diff .added")).to_have_text(["+cleaned"])
    assert not old.exists() and "Then write a log." in model.requests[2].last
    second.close()

    def review(request):
        noted = call("memory", action="add", target="user", content="Logs are written in Korean.")
        return [noted, finish()] if "한국어로" in request.text else finish()

    model.review(review, review, review)
    say(page, "로그는 한국어로 써 주세요.")
    expect(page.locator(".lesson")).to_contain_text("Logs are written in Korean.")
    press(page, "Good")
    expect(page.get_by_role("status")).to_contain_text("as good")

    page.get_by_role("link", name="New chat").click()
    say(page, "Write another log?")
    page.get_by_text("Had 1 note in view").click()
    expect(page.locator(".notes")).to_have_text("Logs are written in Korean.")
    page.get_by_label("Search conversations").fill("한국어로")
    expect(page.locator("#list a")).to_have_count(1)
    page.locator("#list a").click()
    press(page, "Undo")
    expect(page.locator(".lesson")).to_have_count(0)
    assert tekne.json("memory", "list") == []


def test_a_message_never_approves_and_a_refusal_has_its_reason(tekne, model, page):
    kept = write(tekne.work / "build/old.o", "")
    model.script(shell("rm -r build"), Say("Half of it", stall=120))
    say(page, "Clean up.")
    shows(page, "This needs your approval")
    say(page, "yes")
    expect(page.locator(".unread")).to_contain_text("yes")
    page.get_by_label("Why not").fill("use the trash")
    page.keyboard.press("Enter")
    shows(page, "Half of it")
    press(page, "Stop")
    shows(page, "Stopped.")
    assert kept.exists() and "use the trash" in model.requests[1].results[0] and model.requests[1].last == "yes"
    expect(page.locator(".reply")).to_have_text(["Half of it"])


def test_enter_in_an_input_method_does_not_send_and_commands_work(tekne, model, page):
    keyboard = page.context.new_cdp_session(page)
    page.get_by_label("Message").click()
    keyboard.send("Input.imeSetComposition", {"text": "nihao", "selectionStart": 5, "selectionEnd": 5})
    keyboard.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229})
    keyboard.send("Input.insertText", {"text": "你好"})
    page.keyboard.press("Enter")
    shows(page, "Done.")
    assert [each.last.split("\n")[-1] for each in model.requests] == ["你好"]
    first = page.url
    say(page, "/nope")
    shows(page, "There is no command or skill /nope.")
    say(page, "/new")
    shows(page, "Started a new conversation.")
    say(page, "!echo from-the-shell")
    expect(page.locator(".aside pre")).to_contain_text("from-the-shell")
    assert page.url != first and "你好" not in page.get_by_role("log").inner_text()


def test_files_go_both_ways_and_no_text_runs_or_loads_anything(tekne, model, address, page):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    files = [write(tekne.work / "图.png", PNG), write(tekne.work / "page.html", HOSTILE), tekne.home / "config.yaml"]
    model.script(shell("cat page.html"), "\n".join([HOSTILE, *(f"MEDIA:{each}" for each in files)]))
    page.locator("#picker").set_input_files([write(tekne.root / "보고 서.txt", "figures"), files[0]])
    say(page, HOSTILE)
    expect(page.locator(".ending")).to_have_count(1)
    assert "figures" in model.requests[0].text and "data:image/png" in model.requests[0].text
    shows(page, "📎 보고 서.txt")
    eventually(lambda: page.locator("#log img").evaluate_all("all => all.map(each => each.naturalWidth)") == [1, 1])
    assert page.locator("#log :is(script, a[href^=javascript])").count() == 0 and page.title() != "ran"
    assert all(url.startswith(address) for url in fetched)
    with httpx2.Client(trust_env=False, base_url=address.rsplit("/", 2)[0]) as client:
        html, private = (
            client.get(page.get_by_role("link", name=name).get_attribute("href"))
            for name in ("page.html", "config.yaml")
        )
        assert html.text == HOSTILE and html.headers["Content-Disposition"].startswith("attachment")
        assert private.status_code == 404 and "it is private" in private.text
        assert client.put(f"{address}upload?name=big", content=bytes(20_000_001)).status_code == 413


def test_a_message_that_cannot_be_sent_stays_in_the_box(tekne, model, page):
    tekne.ask("Hello.")
    model.script(Say("Busy", stall=120))
    with tekne.start("chat", "-c", "-q", "Go on.") as elsewhere:
        eventually(lambda: len(model.requests) == 2)
        page.reload()
        page.locator("#list a").click()
        shows(page, "Go on.")
        say(page, "And me.")
        expect(page.get_by_role("status")).to_have_text(re.compile("in use by another"))
        expect(page.get_by_label("Message")).to_have_value("And me.")
        elsewhere.kill()
    press(page, "Send")
    eventually(lambda: model.requests[-1].last.endswith("And me."))
