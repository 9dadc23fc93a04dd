"""The skills that Paperclip manages for an agent, beside Tekne's own."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tekne.features.paperclip.agent_config import AgentConfig, ManagedSkill
from tekne.features.skills.service import Skill


def desired(config: AgentConfig) -> list[str]:
    """By key. Paperclip also takes a skill's name, or the end of its key."""
    keys = {
        spelling.lower(): each.key
        for each in config.paperclip_runtime_skills
        for spelling in (each.key.rpartition("/")[2], each.runtime_name or "", each.key)
    }
    listed = config.paperclip_skill_sync.get("desiredSkills") or ()
    names = (str(each.get("key") if isinstance(each, dict) else each).strip() for each in listed)
    return list(dict.fromkeys(keys.get(name.lower(), name) for name in names))


def folders(config: AgentConfig) -> tuple[str, ...]:
    wanted = desired(config)
    return tuple(each.source for each in config.paperclip_runtime_skills if each.key in wanted and _is_there(each))


def snapshot(config: AgentConfig, own: Iterable[Skill]) -> dict[str, Any]:
    wanted, managed = desired(config), {each.key: each for each in config.paperclip_runtime_skills}
    entries = [_managed(each, each.key in wanted) for each in managed.values()]
    entries += [_own(skill) for skill in own if skill.name not in managed]
    known = {entry["key"] for entry in entries}
    entries += [_managed(ManagedSkill(key), is_desired=True) for key in wanted if key not in known]
    missing = [each["key"] for each in entries if each["desired"] and each["state"] == "missing"]
    warnings = [f"The files of {key} are missing, so runs go without it." for key in missing]
    return {"desiredSkills": wanted, "entries": entries, "warnings": warnings}


def _managed(skill: ManagedSkill, is_desired: bool) -> dict[str, Any]:
    return {
        "key": skill.key,
        "runtimeName": skill.runtime_name,
        "desired": is_desired,
        "managed": True,
        "state": "missing" if not _is_there(skill) else "configured" if is_desired else "available",
        "origin": "company_managed",
        "originLabel": "Managed by Paperclip",
        "readOnly": False,
        "sourcePath": skill.source or None,
    }


def _own(skill: Skill) -> dict[str, Any]:
    return {
        "key": skill.name,
        "runtimeName": skill.name,
        "desired": False,
        "managed": False,
        "state": "external",
        "origin": "user_installed",
        "originLabel": f"Tekne's own ({skill.source})",
        "readOnly": True,
        "sourcePath": str(skill.folder),
        "detail": skill.description,
    }


def _is_there(skill: ManagedSkill) -> bool:
    return bool(skill.source) and Path(skill.source).is_dir()
