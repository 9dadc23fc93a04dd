"""The learning benchmark's checkers are sound and its harness runs. No model's quality is measured here."""

import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.learning_tasks import FAMILIES, instance
from tests.support.scripted import call, finish, shell


@pytest.mark.parametrize("family", FAMILIES)
def test_each_checker_passes_the_reference_and_fails_the_naive_solution_and_doing_nothing(family, tmp_path):
    for seed in (0, 1, 1000, 1001, 1002):
        task = instance(family, seed)
        for name, script in {"reference": task.reference, "naive": task.naive, "nothing": ":"}.items():
            task.lay_out(folder := tmp_path / f"{seed}-{name}")
            subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True)
            assert task.is_solved(folder) == (name == "reference"), (seed, name)


def test_the_harness_teaches_then_measures(tekne, model):
    task = instance("copy_site", 0)
    skill = f"---\ndescription: Copy a site into the public folder.\n---\n## Procedure\n`{task.reference}`"

    def step(request):
        knows = "site/." in request.text or "is missing" in request.text
        return "Done." if request["messages"][-1]["role"] == "tool" else shell(task.reference if knows else task.naive)

    model.otherwise = step
    create = call("skill_manage", action="create", name="copy-site", content=skill)
    model.review(*[lambda request: [create, finish()] if "skill_manage" in request.tool_names else finish()] * 3)
    command = [sys.executable, "-m", "benchmarks.learning", "--family", "copy_site", "--lessons", "1", "--unseen", "2"]
    run = subprocess.run(command, env=tekne.env, cwd=Path(__file__).parents[3], capture_output=True, text=True)
    assert "| all | off | 0% " in run.stdout and "| all | on | 100% " in run.stdout, run
