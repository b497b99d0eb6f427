"""Lays the members' tables out in one flat buffer."""

from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import numpy as np

from spamd.model.member import Layout, Tables

#: Past this, those that were last written to longest ago expire.
MAX_CORRESPONDENTS = 200_000
#: Each table starts on a line of the processor's cache, so that no row lies across two.
_LINE = 64


def joined(layouts: Mapping[str, Layout]) -> np.dtype[np.void]:
    return _aligned(
        {
            owner: _aligned({name: np.dtype((kind, shape)) for name, kind, shape in layout})
            for owner, layout in layouts.items()
        }
    )


def _aligned(fields: Mapping[str, np.dtype[Any]]) -> np.dtype[np.void]:
    *offsets, size = accumulate((one.itemsize + -one.itemsize % _LINE for one in fields.values()), initial=0)
    return np.dtype({"names": [*fields], "formats": [*fields.values()], "offsets": offsets, "itemsize": size})


def empty(layout: np.dtype[np.void]) -> memoryview:
    """Unlike a bytearray, it gets huge pages."""
    room = np.zeros(layout.itemsize + _LINE, np.uint8)
    return room[-room.ctypes.data % _LINE :][: layout.itemsize].data


def views(buffer: Any, layout: np.dtype[np.void]) -> dict[str, Tables]:
    """Each owner's tables."""
    whole = np.frombuffer(buffer, layout, 1)
    return {
        owner: {name: whole[owner][name][0] for name in layout[owner].names or ()}
        for owner in layout.names or ()
    }
