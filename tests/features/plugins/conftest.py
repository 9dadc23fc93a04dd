import textwrap

import pytest

from tests.support.command import write


@pytest.fixture
def plugin(tekne):
    """Put a plug-in in the home and, unless told otherwise, enable it. `body` is that of `register(ctx)`."""

    def plugin(name, body, manifest="", *, enable=True, root=None):
        folder = (root or tekne.home / "plugins") / name
        write(folder / "plugin.yaml", f"name: {name}\nversion: 1.0.0\n{manifest}")
        code = textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
        write(folder / "__init__.py", f"import json, os, sys, time\n\n\ndef register(ctx):\n{code}\n")
        if enable:
            tekne.run("plugins", "enable", name)
        return folder

    return plugin
