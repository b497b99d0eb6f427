"""Accounts: how the watcher fares with each mailbox, and what it takes each folder for."""

from collections import Counter

from flask import Blueprint, render_template

from spamd.imap.problems import account_reports
from spamd.store.watching import State
from spamd.web import forms
from spamd.web.context import database

routes = Blueprint("accounts", __name__, url_prefix="/accounts")


@routes.get("")
def show() -> str:
    reports, wanted = account_reports(database()), (forms.text("find") or "").casefold()
    found = [one for one in reports if wanted in f"{one.state.name} {one.state.server}".casefold()]
    found.sort(key=lambda one: (not one.state.error, not one.warnings, one.state.state is State.WATCHING))
    states = Counter(one.state.state for one in reports)
    return render_template("accounts.html", states=states, **forms.page_of(found))
