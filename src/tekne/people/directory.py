"""Reading a roster from the settings, the allow-lists and the pairings."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from tekne.config.files import read_text, version_of
from tekne.config.home import DEFAULT_PROFILE, Home
from tekne.config.loading import Config
from tekne.contracts.errors import TekneError
from tekne.contracts.events import Notice
from tekne.people.roster import PREFIXES, Roster, canonical, is_on, items, sent_path
from tekne.people.settings import PeopleSettings
from tekne.store.database import Database
from tekne.store.notifications import Notifications

Paired = dict[str, dict[str, Any]]

log = logging.getLogger(__name__)


class Directory:
    def __init__(self, home: Home, database: Database) -> None:
        self._home = home
        self._database = database
        self._watched = [sent_path(home), *(pairing_path(home, platform) for platform in PREFIXES)]
        self._read: dict[str, tuple[object, Roster]] = {}

    def roster(self, config: Config) -> Roster:
        """The one that binds this home: what the gateway that serves it last sent, or else its own."""
        return self._fresh("", config, lambda: self._sent() or self.own_roster(config, DEFAULT_PROFILE))

    def own_roster(self, config: Config, profile: str) -> Roster:
        """For this home's gateway, which may serve other profiles too."""
        return self._fresh(profile, config, lambda: self._own(config, profile))

    def _fresh(self, key: str, config: Config, read: Callable[[], Roster]) -> Roster:
        versions = (config.text, config.dotenv_text, *map(version_of, self._watched))
        if key not in self._read or self._read[key][0] != versions:
            self._read[key] = versions, read()
        return self._read[key][1]

    def _sent(self) -> Roster | None:
        path = sent_path(self._home)
        try:
            return msgspec.json.decode(path.read_bytes(), type=Roster) if path.exists() else None
        except msgspec.DecodeError as error:
            log.error("%s is not valid, so nobody is let in until the gateway sends it again: %s", path, error)
            return Roster()

    def _own(self, config: Config, profile: str) -> Roster:
        settings = config.read(PeopleSettings)
        named = set(map(canonical, settings.owners))
        mapped = {canonical(person): name.lower() for person, name in settings.people.items()}
        users, owners = {*named, *mapped}, set(named)
        everywhere = items(config.variable("GATEWAY_ALLOWED_USERS")) - {"*"}
        for platform, prefix in PREFIXES.items():
            listed = _listed(config, platform, "ALLOWED_USERS")
            is_open = any(is_on(config.variable(f"{each}_ALLOW_ALL_USERS")) for each in (prefix, "GATEWAY"))
            users |= listed | {f"{platform}:{user}" for user in (*everywhere, *self._paired(platform), *"*" * is_open)}
            owners |= self._first_owner(platform, listed, named)
        if profile != DEFAULT_PROFILE:
            its_people = {person for person, name in mapped.items() if name == profile}
            owners = self._first_owner(f"the profile {profile}", its_people, set()) or owners

        def on_any_platform(name: str) -> frozenset[str]:
            return frozenset(each for platform in PREFIXES for each in _listed(config, platform, name))

        return Roster(
            owners=frozenset(owners),
            users=frozenset(users),
            group_users=on_any_platform("GROUP_ALLOWED_USERS"),
            groups=on_any_platform("GROUP_ALLOWED_CHATS"),
            roles=on_any_platform("ALLOWED_ROLES"),
            own_channels=frozenset(map(canonical, settings.own_channels)),
        )

    def _first_owner(self, place: str, listed: set[str], named: set[str]) -> set[str]:
        """The one person on a list when it is first read owns the place, for as long as they are on it.

        It is decided once, so that adding a name demotes nobody and removing one promotes nobody. Owners who are
        `named` for the place overrule it.
        """
        is_overruled = any(each.startswith(f"{place}:") for each in named)
        if not listed and not is_overruled:
            return set()
        database = self._database
        with database.transaction():
            first: str | None = database.value("SELECT account FROM first_owners WHERE place = ?", place)
            if first is None:
                is_plain = len(listed) == 1 and not is_overruled and f"{place}:*" not in listed
                first = min(listed) if is_plain else ""
                database.insert("first_owners", place=place, account=first)
                if first and place in PREFIXES:
                    cause = f"{first} is an owner, as the only one in {PREFIXES[place]}_ALLOWED_USERS."
                    Notifications(database).post(
                        Notice(f"{cause} If that is not you, put your own account in gateway.owners.")
                    )
            elif first and is_overruled:
                database.execute("UPDATE first_owners SET account = '' WHERE place = ?", place)
                if first not in named:
                    Notifications(database).post(
                        Notice(f"{first} is no longer an owner, as gateway.owners names others.")
                    )
                first = ""
        return {first} & listed

    def _paired(self, platform: str) -> Paired:
        try:
            return paired(self._home, platform)
        except TekneError as error:
            log.error("%s", error)  # Raising would shut out the owner too.
            return {}


def pairing_path(home: Home, platform: str) -> Path:
    return home.path / "platforms" / "pairing" / f"{PREFIXES[platform].lower()}-approved.json"


def paired(home: Home, platform: str) -> Paired:
    path = pairing_path(home, platform)
    try:
        return msgspec.json.decode(read_text(path).strip() or "{}", type=Paired) if path.exists() else {}
    except msgspec.DecodeError as error:
        raise TekneError(f"{path} is not valid: {error}.", "Fix it, or delete it and pair again.") from None


def _listed(config: Config, platform: str, name: str) -> set[str]:
    return {f"{platform}:{each}" for each in items(config.variable(f"{PREFIXES[platform]}_{name}"))}
