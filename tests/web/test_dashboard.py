import re
from contextlib import closing, contextmanager

import httpx2
import pytest

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.runtime.app import App
from tests.support import sample_home
from tests.support.command import eventually, require_program, write

PAGES = ["", "?by=week", "skills", "skills/merge-sales-csv", "sessions", "sessions/day-7-1", "memory", "jobs"]
HOSTILE = (
    "<script>document.title = 'ran'</script><img src=x onerror=\"document.title = 'ran'\">\n\n"
    "[click](javascript:document.title='ran') ![picture](http://127.0.0.1:9/beacon.png) </pre></textarea>"
)


@contextmanager
def serving(tekne):
    with tekne.start("dashboard", "--no-open") as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


@pytest.fixture
def address(tekne):
    sample_home.fill(tekne.home)
    with serving(tekne) as address:
        yield address


@pytest.fixture
def page(address):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=require_program("chromium")).new_page()


def test_only_the_holder_of_the_token_gets_in(address):
    root = address.rsplit("/", 2)[0]
    with httpx2.Client(trust_env=False) as client:
        for path in [*PAGES, "static/style.css", "decide", "nowhere"]:
            for method in ("GET", "POST"):
                assert client.request(method, f"{root}/{path}").status_code == 401
                assert client.request(method, f"{address[:-2]}/{path}").status_code == 401
        assert client.get(address, headers={"Host": "attacker.example"}).status_code == 403
        form = {"proposal": "1", "do": "approve"}
        assert client.post(f"{address}decide", data=form, headers={"Origin": "http://127.0.0.1:9"}).status_code == 403
        for path in PAGES:
            response = client.get(address + path)
            assert response.status_code == 200 and "default-src 'none'" in response.headers["Content-Security-Policy"]
        assert "Approve" in client.get(address).text
        for path in ("skills/nope", "sessions/nope", "nowhere", "memory?person=../x"):
            assert client.get(address + path).status_code == 404
        assert client.get(f"{address}sessions", params={"q": 'a "b" NEAR(', "page": "9" * 30}).status_code == 200


def test_the_browser_is_started_with_an_address_that_works_once(tekne):
    opened = tekne.root / "opened"
    browser = write(tekne.root / "browser", f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o755)
    with tekne.start("dashboard", env=tekne.env | {"BROWSER": str(browser)}) as process:
        try:
            address = process.stdout.readline().strip()
            given = eventually(lambda: opened.exists() and opened.read_text().strip())
            with httpx2.Client(trust_env=False, follow_redirects=True) as client:
                assert given != address and client.get(given).url == address
                assert client.get(given).status_code == 401
        finally:
            process.terminate()


def test_an_empty_home_says_what_to_do_next(tekne):
    with serving(tekne) as address, httpx2.Client(trust_env=False) as client:
        for path in ("", "skills", "sessions", "memory", "jobs"):
            assert re.search(r'class="empty">[^\n]*<code>tekne', client.get(address + path).text), path
        port = address.split(":")[2].partition("/")[0]
        assert "--port" in tekne.run("dashboard", "--no-open", "--port", port, code=1).stderr


@pytest.mark.external
def test_what_is_done_on_the_page_is_done_on_disk(tekne, model, address, page):
    def press(name, within=None):
        (within or page).get_by_role("button", name=name, exact=True).first.click()
        return page.get_by_role("status").inner_text()

    blog = tekne.home / "skills/deploy-blog/SKILL.md"
    page.goto(address)
    press("Approve")
    assert "Drafts stay hidden" in blog.read_text(encoding="utf-8")
    page.get_by_role("link", name="deploy-blog").first.click()
    press("Revert to 1")
    assert "Drafts stay hidden" not in blog.read_text(encoding="utf-8")
    press("Pin")
    assert tekne.json("curator", "status")["pinned"] == ["deploy-blog"]
    press("Unpin")
    press("Archive")
    assert not blog.exists()
    press("Restore")
    assert blog.exists()

    page.goto(f"{address}sessions")
    page.get_by_role("searchbox").fill("发票")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="把扫描的发票按日期重命名").first.click()
    assert "as bad" in press("Bad")

    page.goto(f"{address}memory")
    note = page.get_by_role("listitem").filter(has_text="Hugo")
    note.get_by_text("Edit or forget").click()
    note.get_by_role("textbox").fill("The blog is built with Hugo.\n블로그는 ~/site에 있다.")
    press("Save", note)
    assert "Hugo.\n블로그는" in (tekne.home / "memories/MEMORY.md").read_text(encoding="utf-8")
    note.get_by_text("Edit or forget").click()
    press("Forget for good", note)
    assert "Hugo" not in (tekne.home / "memories/MEMORY.md").read_text(encoding="utf-8")

    tekne.run("cron", "create", "every 1h", "Say hello")
    page.goto(f"{address}jobs")
    press("Run now")
    eventually(lambda: [each["status"] for each in tekne.json("cron", "runs")] == ["ok"])
    assert "paused" in press("Pause") and "Done." in page.inner_text("table")


@pytest.mark.external
def test_script_in_a_skill_a_transcript_or_a_note_is_only_shown(tekne, address, page):
    tekne.add_skill('"<b>odd/name"', '"<script>x</script>"', HOSTILE, folder="odd")
    tekne.run("memory", "add", "</textarea><b>bold</b>")
    with closing(App(Home(tekne.home), FEATURES)) as app:
        sample_home.add_run(app, "hostile-1", HOSTILE, 1, HOSTILE)
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(f"{address}skills?q=odd")
    skill = page.get_by_role("link", name="odd/name").get_attribute("href").split("/", 2)[2]
    for path in (skill, "sessions/hostile-1", "sessions?q=document.title", "memory"):
        page.goto(address + path)
        assert re.search("<script>|<b>bold", page.inner_text("main")) and page.title() != "ran"
        assert page.locator("script, img, a[href^=javascript], main b:text-is('bold')").count() == 0
    assert all(url.startswith(address) for url in fetched)


@pytest.mark.external
def test_no_page_is_wider_than_a_phone(address, page):
    page.set_viewport_size({"width": 360, "height": 700})
    for path in PAGES:
        page.goto(address + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
