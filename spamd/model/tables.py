"""Lays the members' tables out in one flat buffer."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from spamd.model.member import Layout, Tables

#: Past this, those that were last written to longest ago expire.
MAX_CORRESPONDENTS = 200_000


def joined(layouts: Mapping[str, Layout]) -> np.dtype[np.void]:
    return np.dtype([(owner, np.dtype(layout, align=True)) for owner, layout in layouts.items()], align=True)


def views(buffer: Any, layout: np.dtype[np.void]) -> dict[str, Tables]:
    """Each owner's tables."""
    whole = np.frombuffer(buffer, layout, 1)
    return {
        owner: {name: whole[owner][name][0] for name in layout[owner].names or ()}
        for owner in layout.names or ()
    }
