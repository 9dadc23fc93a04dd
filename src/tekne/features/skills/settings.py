"""The settings in config.yaml that govern skills and the hub."""

from typing import Annotated, Any

from msgspec import field

from tekne.config.loading import Settings
from tekne.contracts.tools import about


class SkillSettings(Settings, frozen=True):
    section = "skills"

    external_dirs: Annotated[tuple[str, ...], about("More folders of skills. A relative one starts at the home.")] = ()
    disabled: Annotated[tuple[str, ...], about("Skills that are never offered or loaded.")] = ()
    platform_disabled: Annotated[dict[str, tuple[str, ...]], about("The same, for `cli` or one chat app.")] = field(
        default_factory=dict
    )
    starter: Annotated[bool, about("Copy the skills that come with Tekne into the home, and refresh them.")] = True
    template_vars: Annotated[bool, about("Fill in `${TEKNE_SKILL_DIR}` and its like in a skill's text.")] = True
    config: Annotated[dict[str, Any], about("Values for the settings that skills declare.")] = field(
        default_factory=dict
    )


class InstallSettings(Settings, frozen=True):
    section = "security"

    allow_lazy_installs: Annotated[bool, about("Install the Python packages that a skill needs without asking.")] = (
        False
    )


class HubSettings(Settings, frozen=True):
    section = "skills.hub"

    github_api: Annotated[str, about("GitHub's REST API. `GITHUB_TOKEN` is sent here and nowhere else.")] = (
        "https://api.github.com"
    )
    github_raw: Annotated[str, about("GitHub's file server, or a mirror. Files are checked against the API.")] = (
        "https://raw.githubusercontent.com"
    )
    skills_sh: Annotated[str, about("The URL of skills.sh.")] = "https://skills.sh"
    clawhub: Annotated[str, about("The URL of ClawHub.")] = "https://clawhub.ai"
    default_taps: Annotated[tuple[str, ...], about("GitHub folders to search besides your own taps.")] = (
        "openai/skills/skills",
        "anthropics/skills/skills",
        "huggingface/skills/skills",
        "NVIDIA/skills/skills",
        "garrytan/gstack",
    )
    marketplaces: Annotated[tuple[str, ...], about("GitHub repositories that hold a Claude marketplace.")] = (
        "anthropics/skills",
    )
    well_known: Annotated[tuple[str, ...], about("Sites whose well-known skill index is searched.")] = ()
