"""Every backend is held to the same behaviour; then each to what only it promises."""

import json
import shlex
import socket
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from tekne.builtin import FEATURES
from tekne.config.home import Home
from tekne.gateway.attachments import extract
from tekne.people.rights import Rights
from tekne.runtime.app import App
from tests.support.command import eventually, free_port, require_program, session_of, write
from tests.support.places import ssh_server, use_docker_stand_in
from tests.support.scripted import call, shell

pytestmark = pytest.mark.external

ODD_NAME = "문서/it's $HOME \\n `x`.txt"


@pytest.fixture
def sandbox(tekne):
    require_program("bwrap")
    tekne.configure(terminal={"backend": "sandbox"})


@pytest.fixture(params=["local", "sandbox", "ssh", "docker"])
def place(request, tekne):
    """The folder that commands work in, as this machine sees it."""
    if request.param == "ssh":
        (far := tekne.root / "far away").mkdir()
        with ssh_server(tekne, far):
            yield far
        return
    if request.param == "docker":
        use_docker_stand_in(tekne)
    elif request.param == "sandbox":
        request.getfixturevalue("sandbox")
    yield tekne.work


def output(result):
    return json.JSONDecoder().raw_decode(result)[0]["output"]


def test_the_terminal_and_the_file_tools_act_in_one_place(tekne, use, place):
    write(place / "run.sh", "echo one\r\n").chmod(0o755)
    write(tekne.home / ".env", "NAMED_TOKEN='passed \"on\" \\n $x'\nOTHER_TOKEN=kept-to-itself\n")
    tekne.configure(terminal={"env_passthrough": ["NAMED_TOKEN"]})
    _, cat, _, _, found, counted, named, bad, _, read, failed, variables, missing, long, script = use(
        call("write_file", path=ODD_NAME, content="하나\ntwo 22\n"),
        shell("cat 문서/*"),
        call("patch", path="run.sh", old_string="one", new_string="1"),
        call("patch", mode="patch", patch="*** Move File: run.sh -> bin/run.sh"),
        call("search_files", pattern=r"\d{2}"),
        call("search_files", pattern="하.", output_mode="count"),
        call("search_files", pattern="*.sh", target="files"),
        call("search_files", pattern="("),
        shell("cd 문서 && echo made > here"),
        call("read_file", path="here"),
        shell("echo a; echo b >&2; echo c; exit 3"),
        shell('printf %s "$NAMED_TOKEN$OTHER_TOKEN" > ../passed; echo "$NAMED_TOKEN"'),
        shell("touch x", workdir="nowhere"),
        shell("seq 100000"),
        call(
            "execute_code",
            code="import tekne_tools\nprint(open('here').read() + tekne_tools.read_file('here')['content'])",
        ),
    )
    assert output(cat) == "하나\ntwo 22" and (place / ODD_NAME).exists()
    assert (place / "bin/run.sh").read_bytes() == b"echo 1\r\n" and (place / "bin/run.sh").stat().st_mode & 0o100
    assert (found, counted, named, read) == (f"{ODD_NAME}:2:two 22", f"{ODD_NAME}: 1", "bin/run.sh", "1|made")
    assert bad.startswith("Error") and "regex" in bad
    assert json.loads(failed) == {"output": "a\nb\nc", "exit_code": 3, "error": None}
    assert (place / "passed").read_text() == 'passed "on" \\n $x' and output(variables) == "[secret:NAMED_TOKEN]"
    assert "nothing was run" in missing
    assert output(long).endswith("99999\n100000")
    assert output(script) == "made\n1|made"


def test_exported_variables_last_and_stay_text(use, place):
    odd = 'it\'s "한" $(touch ran) `x` \\ \nexport OTHER=1'
    results = use(
        shell(f"export ODD={shlex.quote(odd)} GONE=1 PATH=$PATH:/more; LOCAL=1; exit 3"),
        shell("unset GONE", workdir="/"),
        shell('printf %s "$ODD|$GONE|$LOCAL|$OTHER|${PATH##*:}|$TEKNE_EXPORTS"'),
        shell("export HUGE=$(printf %040000d 0)"),
        shell('printf %s "${#HUGE} $ODD"', pty=True),
    )
    assert [output(each) for each in results[:3]] == ["", "", f"{odd}||||/more|"] and '"exit_code":3' in results[0]
    assert "will not last" in output(results[3]) and output(results[4]) == f"0 {odd}" and not (place / "ran").exists()


def test_nothing_outlives_its_time_out_or_the_conversation(tekne, model, place):
    def after_the_time_out(request):
        assert "Timed out" in request.last
        eventually(lambda: not tekne.sleepers())
        return shell("sleep 300", background=True)

    def while_it_runs(request):
        eventually(tekne.sleepers)
        return "Left running."

    model.script(shell("sleep 300 & touch started; sleep 300", timeout=2), after_the_time_out, while_it_runs)
    assert tekne.ask("Go").stdout == "Left running.\n"
    assert (place / "started").exists()
    eventually(lambda: not tekne.processes())


def test_commands_on_a_host_end_even_if_tekne_is_killed(tekne, model):
    with ssh_server(tekne, "~"):
        model.script(shell("sleep 300"))
        process = tekne.start("chat", "-Q", "-q", "Go")
        eventually(tekne.sleepers)
        process.kill()
        process.communicate()
        eventually(lambda: not tekne.processes())


def test_a_job_left_behind_on_a_host_does_not_hold_up_the_command(tekne, use):
    with ssh_server(tekne, "~"):
        started, _, read = use(
            shell("sleep 300 & echo started"),
            call("write_file", path="~/a.txt", content="there"),
            call("search_files", pattern="there", path="~"),
        )
    assert json.loads(started)["exit_code"] == 0 and read.endswith("a.txt:1:there")


def test_a_backend_that_cannot_be_had_never_falls_back_to_this_machine(tekne, use):
    write(tekne.home / ".env", f"TERMINAL_ENV=ssh\nTERMINAL_SSH_HOST=127.0.0.1\nTERMINAL_SSH_PORT={free_port()}\n")
    assert "Connection refused" in use(shell(f"touch {tekne.work}/x"))[0]
    tekne.configure(terminal={"backend": "modal"})
    assert "no terminal backend `modal`" in tekne.ask("Go", code=1).stderr
    assert not (tekne.work / "x").exists()


def test_the_real_docker_client_takes_the_arguments_and_its_complaint_is_passed_on(tekne, use):
    require_program("docker")
    tekne.env["DOCKER_HOST"] = f"tcp://127.0.0.1:{free_port()}"
    tekne.configure(terminal={"backend": "docker", "docker_network": False, "docker_volumes": ["~:/data:ro"]})
    assert "connect to the docker" in use(shell("true"))[0].lower()


def test_a_container_gets_the_working_folder_only_if_asked(tekne, use):
    log = use_docker_stand_in(tekne)
    tekne.configure(terminal={"docker_mount_cwd_to_workspace": False, "docker_network": False})
    write(tekne.work / "private", "")
    assert output(use(shell("touch made; ls"))[0]) == "made"
    assert (tekne.home / "sandboxes/docker/default/workspace/made").exists()
    assert {"--network=none", "--rm"} <= set(json.loads(log.read_text()))


def test_the_sandbox_writes_only_to_the_working_folder(tekne, model, use, sandbox):
    subprocess.run(["git", "init", "-q", tekne.work], check=True)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as outside:
        kept = write(Path(outside, "kept"), "as it was")
        (tekne.work / "link").symlink_to(kept)
        _, _, *attempts, temporary, read = use(
            call("read_file", path=str(kept)),
            call("read_file", path="link"),
            shell(f"echo changed > {kept}"),
            call("write_file", path=str(kept), content="changed"),
            call("write_file", path="link", content="changed"),
            call("write_file", path=".git/hooks/pre-commit", content="changed"),
            shell("echo scratch > /tmp/note"),
            call("read_file", path="/tmp/note"),
            flags=["--yolo"],
        )
        assert all("Read-only file system" in each for each in attempts)
        assert (json.loads(temporary)["exit_code"], read) == (0, "1|scratch")

        model.script(shell(f"cd {outside}"), "Moved.", shell(f"echo changed > {kept}"))
        tekne.ask("Again", "--resume", session_of(tekne.ask("Move")))
        assert kept.read_text() == "as it was"


def test_the_sandbox_hides_secrets_even_inside_the_working_folder(tekne, use, sandbox):
    tekne.configure(terminal={"cwd": str(tekne.root), "sandbox_hidden": ["work/diary"]})
    tekne.env["SOME_API_KEY"] = "from-the-environment"
    tekne.add_skill("tidy", "Tidy up")
    for name in ("home/notes", "user/.ssh/id", "user/.netrc", "work/diary", "work/plain"):
        write(tekne.root / name, f"text of {name}")
    grep, search, read, variables = use(
        shell("grep -rhs 'text of' . ; ls home home/skills"),
        call("search_files", pattern="text of", output_mode="files_only"),
        call("read_file", path="home/notes"),
        shell("env"),
    )
    assert output(grep).split() == ["text", "of", "work/plain", "home:", "skills", "home/skills:", "tidy"]
    assert search == "work/plain" and "There is no file" in read
    assert "SOME_API_KEY" not in variables


def test_a_reply_cannot_attach_what_the_sandbox_hides(tekne, sandbox):
    tekne.configure(terminal={"cwd": str(tekne.work), "sandbox_hidden": ["diary"]})
    reply = "\n".join(f"MEDIA:{write(tekne.work / name, 'text')}" for name in ("diary", "plain"))
    with closing(App(Home(tekne.home), FEATURES)) as app:
        text, files = extract(app, reply, ["file"], Rights())
    assert [file.name for file in files] == ["plain"] and "private" in text


@pytest.mark.parametrize("network", [False, True])
def test_the_sandbox_has_a_network_only_if_asked(tekne, use, sandbox, network):
    tekne.configure(terminal={"sandbox_network": network})
    with socket.create_server(("127.0.0.1", 0)) as server:
        result = use(shell(f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"))[0]
    assert (json.loads(result)["exit_code"] == 0) is network


def test_commands_and_jobs_on_this_machine_end_even_if_tekne_is_killed(tekne, model):
    model.script(shell("sleep 600", background=True), shell("setsid sleep 600 & sleep 600"))
    process = tekne.start("chat", "-Q", "-q", "Go.")
    eventually(lambda: len(tekne.sleepers()) == 3)
    process.kill()
    process.communicate()
    eventually(lambda: not tekne.processes())


@pytest.mark.external
@pytest.mark.parametrize(
    ("owner", "setting", "flag"), [("1234:99", True, True), ("0:0", True, False), ("1234:99", False, False)]
)
def test_commands_in_a_container_run_as_the_owner_of_its_folder(tekne, use, owner, setting, flag):
    log = use_docker_stand_in(tekne)
    tekne.configure(terminal={"docker_run_as_host_user": setting})
    # The mock has one user only, so its `id`, `stat` and `chown` answer as a real container's would.
    for name, script in {"id": "echo 0", "stat": f"echo {owner}", "chown": ":"}.items():
        write(tekne.root / "container-tmp" / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    assert '"exit_code":0' in use(shell("true"))[0]
    assert ("--user=1234:99" in json.loads(log.with_suffix(".json.exec").read_text())) == flag
