"""Real Chromium. The model is scripted."""

import re
from pathlib import Path

import pytest

from tests.support.command import eventually, require_program
from tests.support.scripted import Say, call
from tests.support.site import redirect

pytestmark = pytest.mark.external

FORM = """<title>주문</title><script>console.warn("low stock"); setTimeout(() => missing())</script>
<form action="/thanks"><label>이름 <input name="who" value="old"></label>
<label>Size <select name="size"><option value="s">Small<option value="l">Large</select></label></form>
<button onclick="if (confirm('Really?')) this.textContent = 'Emptied'">Empty the cart</button>
<a href="/help" target="_blank">Help</a> <img src="/logo.png" alt="Our logo">"""


@pytest.fixture(autouse=True)
def chromium(tekne):
    tekne.configure(browser={"executable": require_program("chromium"), "sandbox": False})


def on(label, tool, **arguments):
    """A step that finds the element's ref in the last snapshot that shows it."""

    def step(request):
        ref = re.findall(rf'"{label}".*?\[ref=(\w+)\]', "\n".join(request.results))[-1]
        return call(tool, ref=f"@{ref}", **arguments)

    return step


def test_a_form_is_read_filled_in_and_sent(tekne, site, use):
    site.pages |= {"/": FORM, "/thanks": "<h1>Thank you</h1>", "/help": "<h1>Ask us</h1>"}
    results = use(
        call("browser_click", ref="e1"),
        call("browser_navigate", url=site.url),
        call("browser_console"),
        call("browser_console", expression="({title: document.title})"),
        call("browser_get_images"),
        call("browser_screenshot"),
        on("Empty the cart", "browser_click"),
        call("browser_dialog", action="accept"),
        on("Empty the cart", "browser_click"),
        on("Help", "browser_click"),
        call("browser_back"),
        on("Size", "browser_type", text="Large"),
        on("이름", "browser_type", text="김민지"),
        call("browser_press", key="Enter"),
        call("browser_click", ref="e999"),
        call("browser_back"),
    )
    early, opened, console, value, images, shot, dismissed, _, accepted, tab, closed, _, _, sent, stale, back = results
    assert "No page is open" in early
    assert f"주문 ({site.url}/)" in opened
    assert "blocked" not in "".join(results), "what the browser asks for itself is no news"
    assert "[warning] low stock" in console
    assert "missing is not defined" in console
    assert '{"title":"주문"}' in value
    assert f"{site.url}/logo.png Our logo" in images
    assert Path(re.search(r"MEDIA:(\S+)", shot)[1]).read_bytes().startswith(b"\x89PNG")
    assert "Really? (dismissed" in dismissed
    assert "Emptied" not in dismissed
    assert "Emptied" in accepted
    assert "Ask us" in tab
    assert "Emptied" in closed
    assert "Thank you" in sent
    assert {"who": "김민지", "size": "l"} in [each.query for each in site.requests]
    assert "no element e999" in stale
    assert f"주문 ({site.url}/)" in back
    eventually(lambda: not tekne.processes(), 10)


def test_a_model_is_asked_about_a_screenshot(model, site, use):
    site.pages["/"] = "Hello"
    model.when("Answer the question about the image.", "It is white.")
    _, seen = use(call("browser_navigate", url=site.url), call("browser_vision", question="What colour?"))
    assert "It is white." in seen
    assert "data:image/png;base64," in model.background["Answer the question about the image."][0].text


def test_a_long_page_is_shown_from_where_it_is_scrolled_to(site, use):
    rows = "".join(f'<p style="height: 100px; margin: 0">Row {n}. {"word " * 40}</p>' for n in range(300))
    site.pages["/"] = f'<header style="position: fixed; top: 0">Menu</header>{rows}'
    top, lower, whole = use(
        call("browser_navigate", url=site.url),
        call("browser_scroll", direction="down"),
        call("browser_snapshot", full=True),
    )
    assert "Row 0." in top
    assert "Row 299." not in top
    assert len(top.encode()) < 12_500
    assert "Row 0." not in lower
    assert "Row 7." in lower
    assert "Row 0." in whole
    assert "Row 299." in whole


def test_no_redirect_frame_or_script_reaches_a_private_address(site, private, use):
    site.pages["/out"] = redirect(private.url)
    site.pages["/"] = f"""Hello <iframe src="{private.url}"></iframe><img src="http://localhost:{private.port}/a.png">
    <script>fetch("{private.url}"); new WebSocket("ws://{private.host}")</script>"""
    direct, redirected, page, file = use(
        *(
            call("browser_navigate", url=url)
            for url in (private.url, f"{site.url}/out", site.url, "file:///etc/hostname")
        )
    )
    for each in (direct, redirected, page):
        assert "is a private address" in each
    assert "Hello" in page
    assert "is not a URL" in file
    assert private.connections == 0


def test_a_stuck_page_is_closed_and_no_browser_outlives_tekne(tekne, model, site):
    tekne.configure(browser={"command_timeout": 3})
    site.pages["/"] = "Hello"
    visit = call("browser_navigate", url=site.url)
    model.script(visit, call("browser_console", expression="while (true) {}"), visit, Say(stall=100))
    process = tekne.start("chat", "-Q", "-q", "Go.")
    eventually(lambda: len(model.requests) == 4)
    _, stuck, again = model.requests[-1].results
    assert "stopped responding" in stuck
    assert "Hello" in again
    assert len(tekne.processes()) > 2
    process.kill()
    process.communicate()
    eventually(lambda: not tekne.processes(), 40)
