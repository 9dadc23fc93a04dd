"""Putting the adapter where Paperclip can load it, and telling Paperclip."""

import json
import shutil
import sys
from pathlib import Path

from tekne.config.files import replace_file
from tekne.config.home import Home
from tekne.features.paperclip.api import Api

TYPE = "tekne_local"


async def install(api: Api, home: Home, folder: Path) -> None:
    packaged = Path(__file__).with_name("adapter")
    source = packaged if packaged.is_dir() else Path(__file__).parents[4] / "adapters" / "paperclip"
    shutil.copytree(source, folder, dirs_exist_ok=True)
    defaults = {"command": [sys.executable, "-P", "-m", "tekne"], "home": str(home.path)}
    replace_file(folder / "defaults.json", json.dumps(defaults))
    await api.call("POST", "adapters", "install", body={"packageName": str(folder), "isLocalPath": True})
