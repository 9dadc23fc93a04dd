"""Finding the user's browser."""

import os
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from tekne.contracts.errors import MissingExtraError, TekneError
from tekne.features.web.settings import BrowserSettings


def find_browser(settings: BrowserSettings) -> str:
    """Raises what is lacking."""
    if not find_spec("playwright"):
        raise MissingExtraError("The browser", "browser")
    places = [str(Path(settings.executable).expanduser())] if settings.executable else _usual_places()
    if found := next(filter(None, map(shutil.which, places)), None):
        return found
    cause = f"There is no program {places[0]}." if settings.executable else "Chrome, Chromium or Edge was not found."
    raise TekneError(cause, "Install one, or give its path as browser.executable.")


def _usual_places() -> list[str]:
    if sys.platform == "win32":
        roots = filter(None, map(os.environ.get, ("PROGRAMFILES", "PROGRAMFILES(X86)", "LOCALAPPDATA")))
        programs = (r"Google\Chrome\Application\chrome.exe", r"Microsoft\Edge\Application\msedge.exe")
        return [rf"{root}\{program}" for root in roots for program in programs]
    if sys.platform == "darwin":
        names = ("Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser")
        return [f"/Applications/{name}.app/Contents/MacOS/{name}" for name in names]
    return ["chromium", "chromium-browser", "google-chrome", "microsoft-edge", "brave-browser"]
