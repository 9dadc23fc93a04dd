"""The settings in config.yaml that say who is who. Allow-lists are variables in .env, as in Hermes."""

from typing import Annotated

from msgspec import field

from tekne.config.loading import Settings
from tekne.contracts.tools import about
from tekne.people.roster import canonical

GUEST_TOOLSETS = ("web_search", "memory", "session_search", "todo", "clarify", "cronjob", "shared_skills")


class PeopleSettings(Settings, frozen=True):
    section = "gateway"

    owners: Annotated[tuple[str, ...], about("The accounts that are you, each as `platform:user`.")] = ()
    own_channels: Annotated[
        tuple[str, ...], about("Groups, as `platform:chat`, in which an owner's personal memory is used.")
    ] = ()
    guest_toolsets: Annotated[tuple[str, ...], about("What every guest has. `[]` is nothing.")] = GUEST_TOOLSETS
    grants: Annotated[dict[str, tuple[str, ...]], about("Maps `platform:user` to what that guest has besides.")] = (
        field(default_factory=dict)
    )
    people: Annotated[dict[str, str], about("Maps `platform:user` to the profile that answers them.")] = field(
        default_factory=dict
    )

    def __post_init__(self) -> None:
        for written in (*self.owners, *self.own_channels, *self.grants, *self.people):
            canonical(written)

    def granted_to(self, account: str) -> list[str]:
        return [name for written, names in self.grants.items() if canonical(written) == account for name in names]
