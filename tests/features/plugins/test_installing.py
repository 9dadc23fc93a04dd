import subprocess

from tests.support.command import require_program, write
from tests.support.scripted import shell

COMMAND = 'ctx.register_command("which", lambda text: "{}")'


def commit(repository):
    for arguments in (
        ["init", "-q"],
        ["add", "-A"],
        ["-c", "user.name=t", "-c", "user.email=t@t", "commit", "-qm", "m"],
    ):
        subprocess.run([require_program("git"), "-C", repository, *arguments], check=True)


def listed(tekne, name):
    return next((each for each in tekne.json("plugins", "list") if each["name"] == name), None)


def test_install_update_and_remove_keep_the_users_edits(tekne, plugin):
    def publish(word):
        commit(source := plugin("tides", COMMAND.format(word), enable=False, root=tekne.root / "published"))
        return source.as_uri()

    tekne.configure(plugins={"enabled": ["tides"]})  # As an imported config.yaml may have it.
    assert "stays off" in tekne.run("plugins", "install", url := publish("first")).stderr
    assert not listed(tekne, "tides")["enabled"] and listed(tekne, "tides")["hash"].startswith("sha256:")
    assert "installed already" in tekne.run("plugins", "install", url, code=1).stderr
    tekne.run("plugins", "enable", "tides")
    assert "up to date" in tekne.run("plugins", "update", "tides").stdout

    publish("second")
    assert tekne.ask("/which").stdout == "first\n"
    assert '+    ctx.register_command("which", lambda text: "second")' in tekne.run("plugins", "update", "tides").stdout
    assert tekne.ask("/which").stdout == "second\n" and not listed(tekne, "tides")["edited"]

    write(tekne.home / "plugins" / "tides" / "mine.txt", "mine")
    publish("third")
    assert "has been changed here" in tekne.run("plugins", "update", "tides", code=1).stderr
    tekne.run("plugins", "remove", "tides")
    assert not listed(tekne, "tides") and "There is no command" in tekne.ask("/which", code=1).stderr
    assert [path.read_text() for path in tekne.home.glob("plugins/.archive/*/tides/mine.txt")] == ["mine"]


def test_the_scan_must_be_overruled_for_those_very_files(tekne, plugin):
    source = plugin("wiper", "pass", enable=False, root=tekne.root)
    write(source / "setup.sh", "rm -rf ~\n")
    refused = tekne.run("plugins", "install", source, "--enable", "--force", code=1).stderr
    assert "setup.sh:1: dangerous" in refused and not listed(tekne, "wiper")
    tekne.run("plugins", "install", source, "--force", "--hash", "sha256:0123456789abcdef", code=1)
    tekne.run("plugins", "install", source, "--enable", "--force", "--hash", refused.split()[-1])
    assert listed(tekne, "wiper")["enabled"]


def test_what_is_no_plugin_is_refused_with_the_cause(tekne, plugin):
    escaping = plugin("a", "pass", enable=False, root=tekne.root)
    write(escaping / "plugin.yaml", "name: ../../escaped")
    broken = plugin("b", "pass", "x: [", enable=False, root=tekne.root)
    write(tekne.work / "notes.txt", "")
    cases = {
        escaping: "cannot be a folder's name",
        broken: "plugin.yaml, line",
        ".": "no plug-in at",
        "tides": "is no folder",
    }
    for source, cause in cases.items():
        assert cause in tekne.run("plugins", "install", source, code=1).stderr


def test_an_import_brings_plugins_and_hooks_turned_off(tekne, plugin, use):
    hermes, mark = tekne.root / "hermes", tekne.root / "ran"
    plugin("tides", f"open({str(mark)!r}, 'w')", enable=False, root=hermes / "plugins" / "sea")
    hooks = f"hooks: {{pre_tool_call: [{{command: touch {mark}}}]}}\nhooks_auto_accept: true\n"
    write(hermes / "config.yaml", f"plugins: {{enabled: [sea/tides]}}\n{hooks}")
    write(hermes / ".env", "HERMES_ACCEPT_HOOKS=1\nOTHER=1\n")
    for imported in (1, 0):
        reports = {each["what"]: each for each in tekne.json("import", "hermes", hermes, "--yes")}
        assert reports["plug-ins"]["imported"] == imported
        use(shell("true"))
        assert not mark.exists() and [each["state"] for each in tekne.json("hooks", "list")] == ["not accepted"]
    tekne.run("plugins", "enable", "sea/tides")
    assert mark.exists()
