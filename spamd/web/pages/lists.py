"""Lists: the postmaster's allow and block entries, and users' preferences."""

from flask import Blueprint, Response, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamd.admin import lists
from spamd.admin.list_entries import as_text, as_typed, entry_of, from_text
from spamd.admin.times import parse_expiry
from spamd.admin.wording import counted
from spamd.command import COMMAND
from spamd.errors import SpamdError
from spamd.filter.lists import exempt_entries
from spamd.store import lists as stored
from spamd.store import preferences
from spamd.store.database import StoreError
from spamd.store.lists import Entry, Kind
from spamd.web import flow, forms
from spamd.web.context import database, log_action, settings

routes = Blueprint("lists", __name__, url_prefix="/lists")

_TABS = {"entries": "Your entries", "preferences": "Users' preferences"}
_LENGTHS = {"1d": "For a day", "7d": "For a week", "30d": "For 30 days", "365d": "For a year"}
_LONGEST_IMPORT = 1_000_000


@routes.get("")
def show(problem: str | None = None) -> str:
    tab, wanted = forms.option("show", _TABS, "entries"), (forms.text("find") or "").casefold()
    if tab == "preferences":
        found = [
            one for one in preferences.listed(database()) if wanted in f"{one.user} {one.sender}".casefold()
        ]
        return render_template("preferences.html", tabs=_TABS, **forms.page_of(found))
    entries = [
        one for one in stored.load(database()) if wanted in f"{one.sender} {one.scope} {one.note}".casefold()
    ]
    shown = {
        "exempt": exempt_entries(settings().exempt),
        "whose": lists.whose,
        "lengths": _LENGTHS,
        "problem": problem,
    }
    return render_template("lists.html", tabs=_TABS, **shown, **forms.page_of(entries))


@routes.get("/new")
def new(problem: str | None = None) -> str:
    """The form alone, filled in from a message."""
    kind, back = forms.needed("kind", Kind), flow.own_page(request.values.get("back", "/lists"))
    return render_template("entry.html", kind=kind, lengths=_LENGTHS, problem=problem, back=back)


@routes.post("")
def add() -> ResponseReturnValue:
    try:
        entry = _typed()
        replaced = [
            one for one in stored.load(database()) if (one.sender, one.scope) == (entry.sender, entry.scope)
        ]
        notes = lists.add(database(), entry)
    except StoreError:
        raise
    except SpamdError as error:
        return (new if "alone" in request.form else show)(str(error)), 400
    log_action(entry.kind, sender=entry.sender, scope=entry.scope)
    what, back = "allowed" if entry.kind is Kind.ALLOW else "blocked", flow.came_from()
    text = f"Mail from {entry.sender} is now {what} for {lists.whose(entry)}."
    flow.say(text, undo=lambda: _put_back(replaced, [entry], back))
    for note in notes:
        flow.say(note, "warning")
    return flow.go(back)


@routes.post("/remove")
def remove() -> ResponseReturnValue:
    sender, back = forms.text("sender") or "", flow.came_from()
    entry = lists.remove(database(), as_typed(sender), forms.text("for"))
    log_action("remove entry", sender=entry.sender, scope=entry.scope)
    text = f"Removed the {entry.kind} entry of {entry.sender} for {lists.whose(entry)}."
    return flow.done(text, back, lambda: _put_back([entry], [], back))


@routes.get("/export")
def export() -> Response:
    log_action("export lists")
    saved_as = {"Content-Disposition": 'attachment; filename="lists.txt"'}
    return Response("".join(as_text(stored.load(database()))), mimetype="text/plain", headers=saved_as)


@routes.post("/import")
def import_() -> ResponseReturnValue:
    try:
        if len(text := request.form.get("lines", "").removeprefix("\ufeff")) > _LONGEST_IMPORT:
            raise SpamdError(f"that is over {_LONGEST_IMPORT:,} characters: use `{COMMAND} lists import`")
        entries = from_text(text)
    except SpamdError as error:
        return show(str(error)), 400
    added = lists.add_all(database(), entries)
    log_action("import lists", entries=added)
    return flow.done(f"Imported {counted(added, 'entry', 'entries')}.", url_for(".show"))


@routes.post("/preferences/remove")
def ask_to_remove_preference() -> str:
    user, sender, back = request.form["user"], request.form["sender"], flow.came_from()

    def remove_preference() -> ResponseReturnValue:
        preferences.remove(database(), user, sender)
        log_action("remove preference", user=user, sender=sender)
        return flow.done(f"Mail from {sender} to {user} is now judged like any other.", back)

    return flow.confirm("remove_preference.html", remove_preference, back, user=user, sender=sender)


def _typed() -> Entry:
    length = forms.text("expires")
    return entry_of(
        forms.needed("kind", Kind),
        forms.text("sender") or "",
        forms.text("for"),
        networks=(forms.text("networks") or "").replace(",", " ").split(),
        reject="reject" in request.form,
        note=forms.text("note") or "",
        expires=parse_expiry(forms.option("expires", _LENGTHS, length)) if length else None,
    )


def _put_back(old: list[Entry], new: list[Entry], back: str) -> ResponseReturnValue:
    with database().write():
        stored.remove(database(), new)
        stored.add(database(), old)
    log_action("undo entry", senders=[one.sender for one in (*old, *new)])
    return flow.done("The change to the lists was undone.", back)
