"""Which settings SIGHUP can change."""

from operator import attrgetter

from msgspec.structs import replace

from spamd.config import Settings

_NEED_A_RESTART = ("data", "listen", "store.url", "daemon.workers", "daemon.log_level")


def reloaded(old: Settings, new: Settings) -> tuple[Settings, list[str]]:
    """The settings to go on with, and the names of those whose change must wait for a restart."""
    waiting = [name for name in _NEED_A_RESTART if attrgetter(name)(new) != attrgetter(name)(old)]
    store = replace(new.store, url=old.store.url)
    return replace(new, data=old.data, listen=old.listen, store=store), waiting
