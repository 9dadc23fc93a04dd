"""The starter skills' own examples."""

import re

from tekne.features.skills import starter


def blocks(name, language="sh"):
    text = (starter.SHIPPED / name / "SKILL.md").read_text(encoding="utf-8")
    found = re.findall(rf"(?ms)^( *)```{language}\n(.*?)^ *```", text)
    folder = (starter.SHIPPED / name).as_posix()
    return [re.sub(f"(?m)^{indent}", "", block).replace("${TEKNE_SKILL_DIR}", folder) for indent, block in found]
