import os
import random
import threading
import time

import pytest

from tekne.builtin import FEATURES
from tekne.config.editing import update_config
from tekne.config.home import Home
from tekne.config.live import LiveConfig
from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.runtime.app import App
from tekne.safety.settings import ApprovalSettings
from tests.support.command import write

WHOLE = (
    "model:\n  default: m\n# 주석\nterminal:\n  backend: sandbox\napprovals:\n  deny:\n    - touch *\n    - kubectl *\n"
)
DOTENV = "TERMINAL_ENV=sandbox\nTELEGRAM_ALLOWED_USERS=7,98\n"


def long_ago(path):
    os.utime(path, (time.time() - 60, time.time() - 60))


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path)
    long_ago(write(home.config, WHOLE))
    long_ago(write(home.dotenv, DOTENV))
    return home


@pytest.mark.parametrize("seed", range(4))
def test_no_part_of_a_save_is_taken_and_the_whole_is_at_once(home, seed):
    live, chance = LiveConfig(home), random.Random(seed)
    for path, text in ((home.config, WHOLE.replace(": m", ": other")), (home.dotenv, DOTENV.replace("7", "5"))):
        data, before = text.replace("\n", chance.choice(["\n", "\r\n"])).encode(), live.current()
        path.unlink()
        assert live.current() is before
        for size in sorted(chance.sample(range(len(data) - 1), 40)):
            write(path, data[:size])
            assert live.current() is before, data[:size]
        write(path, data)
        assert text in (live.current().text, live.current().dotenv_text)
        assert not live.error


def test_deleting_the_last_lines_counts_once_the_file_has_settled(home):
    live = LiveConfig(home)
    write(home.config, WHOLE.replace("    - kubectl *\n", ""))
    assert len(live.current().read(ApprovalSettings).deny) == 2
    long_ago(home.config)
    assert live.current().read(ApprovalSettings).deny == ("touch *",)


def test_a_change_by_tekne_itself_binds_at_once(home):
    live = LiveConfig(home)
    update_config(home, {"approvals": None})
    assert live.current().read(ApprovalSettings).deny == ()


@pytest.mark.parametrize("text", ["", "# nothing\n", "approvals: [", WHOLE + "  mode: sometimes\n"])
def test_an_empty_or_wrong_file_leaves_the_last_good_settings(home, text):
    app = App(home, FEATURES)
    good = app.config.read(ApprovalSettings)
    long_ago(write(home.config, text))
    assert app.current_config().read(ApprovalSettings) == good
    with pytest.raises(TekneError, match=r"config\.yaml"):
        app.reload_config()
    write(home.config, WHOLE)
    app.reload_config()


def test_a_process_that_starts_during_a_save_waits_for_the_rest(home):
    write(home.config, "")
    threading.Timer(0.05, write, (home.config, WHOLE)).start()
    assert Config.load(home).text == WHOLE
