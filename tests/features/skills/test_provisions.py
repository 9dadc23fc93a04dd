import json

import pytest

from tekne.contracts.errors import TekneError
from tekne.features.skills.requirements import declared_in, named_by
from tekne.features.skills.skill import Skill
from tests.support.command import require_program, session_of, write
from tests.support.hub import zipped
from tests.support.scripted import call, shell
from tests.support.terminal import Terminal

VALUE = "tide-value-4711"
USE_IT = shell('echo "$TIDE_ACCESS"; printf %s "$TIDE_ACCESS" > seen.txt')


def add_needing(tekne, variable="TIDE_ACCESS"):
    front = f"required_environment_variables:\n  - name: {variable}\n    help: From the harbour office."
    write(tekne.home / "skills/tides/SKILL.md", f"---\ndescription: Tides.\n{front}\n---\nAsk the service.")


def test_a_value_is_asked_for_unseen_and_reaches_commands_but_not_the_model(tekne, model):
    add_needing(tekne)
    model.script(USE_IT, "High at noon.")
    terminal = Terminal(tekne)
    terminal.answer("context 0%", "/tides today")
    terminal.answer("tides needs TIDE_ACCESS (From the harbour office.)", VALUE)
    terminal.wait_for("High at noon.")
    assert (tekne.work / "seen.txt").read_text() == VALUE
    assert VALUE in (tekne.home / ".env").read_text()
    assert VALUE not in terminal.text + model.requests[-1].text


def test_a_one_shot_run_is_told_how_to_set_it_and_a_resumed_one_gets_it(tekne, model):
    add_needing(tekne)
    model.script(call("skill_view", name="tides"), "Done.")
    first = tekne.ask("Go.")
    advice = f"add the line TIDE_ACCESS=… to {tekne.home / '.env'}"
    assert advice in first.stderr and advice in model.requests[-1].results[0]

    write(tekne.home / ".env", f"TIDE_ACCESS={VALUE}\n")
    for flags, seen in (((), ""), (("-r", session_of(first)), VALUE)):
        model.script(USE_IT, "Done.")
        tekne.ask("Again.", *flags)
        assert (tekne.work / "seen.txt").read_text() == seen


def test_naming_a_providers_key_does_not_get_a_skill_that_key(tekne, model):
    add_needing(tekne, "OPENAI_API_KEY")
    write(tekne.home / ".env", f"OPENAI_API_KEY={VALUE}\n")
    model.script(shell('printf %s "$OPENAI_API_KEY" > seen.txt'), "Done.")
    assert "terminal.env_passthrough" in tekne.ask("Go.", "-s", "tides").stderr
    assert (tekne.work / "seen.txt").read_text() == ""


@pytest.fixture
def wheels(tekne):
    """Two packages in a folder, which is all that pip may install from."""
    for name in ("tidelib", "moonlib"):
        about = f"{name}-1.0.dist-info"
        files = {
            f"{name}.py": f"NAME = 'from {name}'",
            f"{about}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n",
            f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{about}/RECORD": "",
        }
        write(tekne.root / f"wheels/{name}-1.0-py3-none-any.whl", zipped(files))
    tekne.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tekne.root / "wheels")}


@pytest.mark.external
def test_packages_install_on_first_use_for_the_skills_commands_alone(tekne, use, wheels):
    require_program("bwrap")
    folder = tekne.add_skill("tides", "Tides.", "Write code with moonlib (`pip install moonlib`).").parent
    script = '# /// script\n# dependencies = ["tidelib>=1"]\n# ///\nimport tidelib\nprint(tidelib.NAME)\n'
    run_script = shell(f'python3 "{write(folder / "scripts/tide.py", script)}"')
    own_code = shell('python3 -c "import moonlib; print(moonlib.NAME)"')

    (refused,) = use(run_script, flags=("-s", "tides"))
    assert "needs approval (install Python packages)" in refused
    assert not list(tekne.home.glob("cache/python/*/"))

    tekne.configure(security={"allow_lazy_installs": True})
    unnamed = shell('python3 -c "import tidelib_other"')
    prefix = shell('python3 -c "import sys; print(sys.prefix)"')
    results = [json.loads(each)["output"] for each in use(run_script, own_code, unnamed, prefix, flags=("-s", "tides"))]
    assert results[:2] == ["from tidelib", "from moonlib"]
    assert "No module named 'tidelib_other'" in results[2]
    assert str(tekne.home) not in results[3]
    assert "No module named 'moonlib'" in use(own_code)[0]
    assert (
        "from moonlib"
        in use(call("execute_code", code="import moonlib\nprint(moonlib.NAME)"), flags=("-s", "tides"))[0]
    )

    tekne.configure(security={"allow_lazy_installs": False}, terminal={"backend": "sandbox"})
    assert all('"from ' in each for each in use(run_script, own_code, flags=("-s", "tides")))


def test_the_packages_that_a_skill_names(tmp_path):
    body = """Use python-pptx. Run `pip install -U "markitdown[pptx]" -r extra.txt -i https://x.invalid/simple a.whl`.
import duties are listed here, so pip install nothing and then wait.
```python
import os, numpy as np
from PIL import Image
import helpers
```"""
    path = write(tmp_path / "SKILL.md", f"---\ndependencies: [rich>=13]\n---\n{body}")
    write(tmp_path / "scripts/helpers.py", "from lxml.etree import parse\n")
    write(tmp_path / "requirements.txt", "numpy==2.0  # pinned\n--index-url https://x.invalid\n")
    assert named_by(Skill("x", "", "", False, str(path))) == {
        "pptx": "python-pptx",
        "markitdown": "markitdown[pptx]",
        "numpy": "numpy==2.0",
        "pil": "pillow",
        "lxml": "lxml",
        "rich": "rich>=13",
    }


@pytest.mark.parametrize("written", ['["--index-url=https://x.invalid"]', '["a @ https://x.invalid"]', '["./a"]', "["])
def test_a_script_cannot_say_where_its_packages_come_from(written):
    with pytest.raises(TekneError):
        declared_in(f"# /// script\n# dependencies = {written}\n# ///\n")
