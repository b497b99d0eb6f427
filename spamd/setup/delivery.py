"""Has Postfix hand its users' mail to Dovecot, since the Sieve rule sees only the mail that Dovecot delivers.

Postfix bounces what Dovecot refuses. So it is changed only after Dovecot has accepted every recipient.
"""

import smtplib
import time
from collections.abc import Sequence
from pathlib import Path

#: Within Postfix's spool folder, where its chroot can see it.
SOCKET = "private/dovecot-lmtp"
TRANSPORT = f"lmtp:unix:{SOCKET}"
#: The user ids that are not those of the system's own accounts.
PEOPLE = range(1000, 60_000)
#: Takes a line of /etc/passwd.
PEOPLE_TABLE = f"""\
# Dovecot delivers for people, whose user ids are 1000 to 59999. It would refuse root and the other accounts.
/^[^:]*:[^:]*:[1-5]?[0-9]{{4}}:/ {TRANSPORT}
"""

_LOGIN_NAME = {"2.3": "%Ln", "2.4": "%{user | username | lower}"}
_PATIENCE_SECONDS = 10


def listener(spool: Path, owner: str, version: str, users: Sequence[str]) -> str:
    """Dovecot's config for it."""
    text = f"""\
# Postfix hands mail to Dovecot here.
service lmtp {{
  unix_listener {spool / SOCKET} {{
    user = {owner}
    mode = 0600
  }}
}}
"""
    if not any("@" in user for user in users):
        text += f"protocol lmtp {{\n  auth_username_format = {_LOGIN_NAME[version]}\n}}\n"
    return text


def accepts(spool: Path, recipients: Sequence[str]) -> bool:
    """Whether Dovecot would take mail for each. It sends none."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while recipients and time.monotonic() < deadline:
        try:
            with smtplib.LMTP(str(spool / SOCKET), 0, "localhost", timeout=_PATIENCE_SECONDS) as client:
                client.ehlo()
                return all(_accepts(client, recipient) for recipient in recipients)
        except UnicodeError:
            break
        except OSError:  # Dovecot may still be reloading.
            time.sleep(0.2)
    return False


def _accepts(client: smtplib.LMTP, recipient: str) -> bool:
    client.rset()
    client.mail("")
    return client.rcpt(recipient)[0] == 250
