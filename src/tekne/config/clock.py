"""The user's time zone."""

from datetime import datetime, tzinfo

from tekne.config.loading import Config
from tekne.config.settings import TimezoneSettings
from tekne.contracts.errors import TekneError
from tekne.contracts.text import did_you_mean


def now(config: Config) -> datetime:
    name = config.read(TimezoneSettings).timezone
    return datetime.now(zone_named(name)) if name else datetime.now().astimezone()


def zone_named(name: str) -> tzinfo:
    """In any letter case. With no name, the system's zone."""
    import zoneinfo

    if not name:
        from tzlocal import get_localzone

        return get_localzone()
    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = {each.lower(): each for each in zoneinfo.available_timezones()}
    if name.lower() not in known:
        fix = f"{did_you_mean(name, known.values())}Give a name such as Asia/Seoul."
        raise TekneError(f"There is no time zone `{name}`.", fix)
    return zoneinfo.ZoneInfo(known[name.lower()])
