import re
from pathlib import Path

import tekne

SOURCE = Path(tekne.__file__).parent
ROOT = Path(__file__).parents[1]
OWNERS = {
    "store": "sessions messages compactions news model_calls history_.*",
    "people": "first_owners",
    "gateway": "gateway_.* pairing_requests",
    "features/background": "background_tasks",
    "features/media": "voice_modes",
    "features/goals": "goals heartbeats",
    "features/cron": "jobs job_.*",
    "features/learning": "episodes evidence (new_)?reviews rules rule_runs learning_state skill_uses skill_evaluations",
    "features/memory": "note_.* screened_texts hypothes.* honcho_.*",
    "features/paperclip": "paperclip_.*",
    "features/skills": "skill_(?!uses|evaluations).*",
}


def test_only_a_tables_own_package_writes_it():
    schema = "".join(path.read_text(encoding="utf-8") for path in (SOURCE / "store" / "migrations").glob("*.sql"))
    for table in re.findall(r"CREATE (?:VIRTUAL )?TABLE (\w+)", schema):
        [owner] = [name for name, tables in OWNERS.items() if re.fullmatch(tables.replace(" ", "|"), table)]
        writing = rf"(?:INTO|UPDATE(?: OR \w+)?|DELETE FROM) {table}\b|insert\(\s*\"{table}\""
        writers = [path for path in SOURCE.rglob("*.py") if re.search(writing, path.read_text(encoding="utf-8"))]
        assert [path for path in writers if not path.is_relative_to(SOURCE / owner)] == [], table


def test_the_files_that_the_architecture_page_names_exist():
    named = re.findall(r"`([\w/]+/[\w.]+)`", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"))
    assert len(named) > 20
    assert [
        name for name in named if not any((base / name).exists() for base in (ROOT, SOURCE, SOURCE / "features"))
    ] == []
