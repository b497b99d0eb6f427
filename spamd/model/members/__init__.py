"""The model's members. A `Member` in any file of this folder is part of the model."""

from importlib import import_module
from pkgutil import iter_modules

from spamd.model.member import Member


def _found() -> list[type[Member]]:
    modules = [import_module(f"{__name__}.{found.name}") for found in iter_modules(__path__)]
    return [
        one
        for module in modules
        for one in vars(module).values()
        if isinstance(one, type) and issubclass(one, Member) and one.__module__ == module.__name__
    ]


MEMBERS = _found()
