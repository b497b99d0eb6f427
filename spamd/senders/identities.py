"""The names under which a sender's standing is kept."""

from ipaddress import ip_network

from spamd.mail import domains
from spamd.mail.addresses import bare
from spamd.mail.parse import Mail
from spamd.mail.webmail import is_webmail


def of_address(address: str) -> str:
    """The registered domain. A webmail domain is shared by strangers, so there it is the whole address."""
    domain = domains.of_address(address)
    return bare(address) if is_webmail(domain) else domain


def of_route(sender: str, client: str) -> str:
    """A sender's mail as it comes from one network, which is all that is known of unauthenticated mail."""
    return f"{sender} from {network(client)}"


def of_list(mail: Mail, proven: str = "") -> str:
    """A mailing list, as sent by a proven domain. With none, it is taken to be the domain of its List-Id."""
    name = list_id(mail)
    return name and f"{name} by {domains.registered(proven or name)}"


def list_id(mail: Mail) -> str:
    return last_address(mail.fields.get("list-id", ""))


def last_address(field: str) -> str:
    """What stands in the last angle brackets of a header field, or else its last word."""
    return "".join(field.rpartition("<")[2].partition(">")[0].lower().split()[-1:])


def network(client: str) -> str:
    return str(ip_network(f"{client}/48", False)) if ":" in client else client.rpartition(".")[0] + ".0/24"


def network_of_route(identity: str) -> str:
    """Nothing for an identity that is no route."""
    return identity.partition(" from ")[2]


def is_domain(identity: str) -> bool:
    return bool(identity) and "@" not in identity and " " not in identity
