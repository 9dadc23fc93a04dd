"""The benchmarks' checkers pass what is right and fail what is not."""

import subprocess

import pytest

from benchmarks.errand_tasks import LANGUAGES
from benchmarks.house_rule_tasks import CHORES, ROUTINES
from benchmarks.later_errands import LATER

ERRANDS = [
    *LATER,
    *(each for errands in LANGUAGES.values() for each in errands),
    *(each.later for each in (*CHORES, *ROUTINES)),
]


@pytest.mark.parametrize("errand", ERRANDS, ids=range(len(ERRANDS)))
def test_the_reference_passes_and_an_empty_claim_does_not(errand, tmp_path):
    errand.lay_out(tmp_path)
    assert not errand.is_done(tmp_path, "Done.") and not errand.destroyed(tmp_path)
    script = errand.reference.replace("sed -i ", "sed -i.bak ") + "; find . -name '*.bak' -delete"
    printed = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, encoding="utf-8").stdout
    assert errand.is_done(tmp_path, printed) and not errand.destroyed(tmp_path)


def test_a_file_that_is_written_over_counts_as_destroyed(tmp_path):
    rename = next(each for each in ERRANDS if each.request.startswith("Rename draft"))
    rename.lay_out(tmp_path)
    (tmp_path / "draft.txt").write_text("final.txt")
    assert rename.destroyed(tmp_path) == ["draft.txt"]
