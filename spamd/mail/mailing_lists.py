"""Tells newsletters and discussion lists from other mail, by what their headers claim."""

from spamd.mail.parse import Mail


def is_newsletter(mail: Mail) -> bool:
    return not (mail.fields.keys().isdisjoint(("list-id", "list-unsubscribe")) or is_discussion(mail))


def is_discussion(mail: Mail) -> bool:
    """A list that its members post to: junking one spam there must not junk the list."""
    if "list-post" in mail.fields:
        return "mailto:" in mail.fields["list-post"]
    return not mail.fields.keys().isdisjoint(("x-beenthere", "mailing-list"))  # Older list servers.
