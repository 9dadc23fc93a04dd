"""Images of every dashboard page, with sample data: `python -m tests.support.screenshots FOLDER`."""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support import sample_home
from tests.support.command import Tekne, require_program
from tests.support.scripted import ScriptedModel
from tests.web.test_dashboard import PAGES, serving

LOOKS = {"light": ("light", 1200), "dark": ("dark", 1200), "phone": ("light", 380)}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as root, closing(Tekne(Path(root))) as tekne, closing(ScriptedModel()) as model:
        tekne.configure(model={"provider": "custom", "default": "sample", "base_url": model.url})
        tekne.run("cron", "create", "0 9 * * *", "Check my feeds and send me a digest", "--name", "Morning digest")
        tekne.run("cron", "run", "Morning digest")
        sample_home.fill(tekne.home)
        with serving(tekne) as address, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=require_program("chromium"))
            for look, (scheme, width) in LOOKS.items():
                page = browser.new_page(color_scheme=scheme, viewport={"width": width, "height": 700})
                for number, path in enumerate(PAGES):
                    page.goto(address + path)
                    page.screenshot(path=Path(sys.argv[1], f"{look}-{number}.png"), full_page=True)
