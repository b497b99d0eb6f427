"""The accounts that the config names, kept up to date as its lists of users change.

Each list is read on a thread of its own, so a command that hangs holds up no other. A list that fails
keeps its last users, and gains a placeholder account that shows the failure.
"""

from collections.abc import Sequence
from threading import Event, Thread

from spamd.config.imap import Accounts
from spamd.errors import SpamdError
from spamd.imap.accounts import Account, accounts_of, merged, placeholder
from spamd.store.watching import Key

FILE_SECONDS, COMMAND_SECONDS = 2, 30


class AccountList:
    def __init__(self, tables: Sequence[Accounts]) -> None:
        #: Set when `accounts` has something new to say.
        self.changed = Event()
        self._closed = Event()
        self._lists = {table: accounts_of(table) if table.user else [] for table in tables}
        self.changed.set()
        for table in self._lists:
            if not table.user:
                Thread(target=self._follow, args=[table], daemon=True).start()

    def accounts(self) -> dict[Key, Account]:
        self.changed.clear()
        return merged(self._lists.values())

    def close(self) -> None:
        self._closed.set()

    def _follow(self, table: Accounts) -> None:
        last_read: list[Account] = []
        while not self._closed.is_set():
            try:
                accounts = last_read = accounts_of(table)
            except SpamdError as error:
                accounts = [*last_read, placeholder(table, error)]
            if accounts != self._lists[table]:
                self._lists[table] = accounts
                self.changed.set()
            self._closed.wait(COMMAND_SECONDS if table.users_command else FILE_SECONDS)
