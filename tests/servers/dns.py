"""A real DNS server on loopback: dnsmasq, which asks no other server.

    records = [txt("a.example", "v=spf1 -all"), host("mx.a.example", "192.0.2.1"), *ip_list("bl.example")]
    with Dns(folder, records) as dns:
        config = dns.config + '[[dns.lists]]\nzone = "bl.example"\n'

Queries pass a relay on their way, which notes them in `asked` and can make DNS slow, silent or broken.
"""

import asyncio
import socket
import subprocess
import threading
from collections import deque
from ipaddress import ip_address

from tests.servers.process import free_port, need, wait_until

OPTIONS = """\
port={port}
listen-address=127.0.0.1
bind-interfaces
no-resolv
no-hosts
local=/#/
local-ttl={ttl}
pid-file=
log-facility=-
"""
_AT_ONCE = 200  # More would overflow the socket of dnsmasq.
_SERVFAIL = b"\x81\x82"


def txt(name, text):
    strings = ",".join(f'"{text[at : at + 255]}"' for at in range(0, len(text), 255))
    return f"txt-record={name},{strings}"


def host(name, address):
    """An address record, and the reverse record that matches it."""
    return f"host-record={name},{address}"


def ptr(address, name):
    return f"ptr-record={ip_address(address).reverse_pointer},{name}"


def mx(name, target):
    return f"mx-host={name},{target}"


def listed(zone, entry, code="127.0.0.2"):
    """`entry` is an address or a domain. An empty one lists everything."""
    if ":" in entry or entry[-1:].isdigit():
        entry = ip_address(entry).reverse_pointer.rsplit(".", 2)[0]
    return f"address=/{f'{entry}.{zone}'.lstrip('.')}/{code}"


def ip_list(zone, *addresses):
    return [listed(zone, address) for address in ("127.0.0.2", *addresses)]


def domain_list(zone, *domains):
    return [listed(zone, domain) for domain in ("test", *domains)]


class Dns:
    """Set `delay` to seconds. Names that end as one in `silent` get no answer, and in `broken` SERVFAIL."""

    def __init__(self, folder, records=(), ttl=300):
        self.file, self.records, self.ttl = folder / f"dnsmasq-{free_port()}.conf", list(records), ttl
        self.port, self.direct_port = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.config = f'[dns]\nenabled = true\nservers = ["{self.address}"]\n'
        self.asked, self.delay, self.silent, self.broken = [], 0, (), ()

    def publish(self, records):
        """Serve these records in place of the old ones. A client may still have those in its cache."""
        self._stop()
        self.records = list(records)
        self._start()

    def __enter__(self):
        self._start()
        self._loop = asyncio.new_event_loop()
        self._front, self._back = (socket.socket(type=socket.SOCK_DGRAM) for _ in range(2))
        self._front.bind(("127.0.0.1", self.port))
        self._queued, self._waiting, self._number = deque(), {}, 0
        for side, handle in ((self._front, self._query), (self._back, self._answer)):
            side.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
            self._loop.add_reader(side, handle)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        for part in (self._loop, self._front, self._back):
            part.close()
        self._stop()

    def _start(self):
        options = OPTIONS.format(port=self.direct_port, ttl=self.ttl)
        self.file.write_text(options + "\n".join(self.records) + "\n")
        command = [need("dnsmasq"), "--keep-in-foreground", f"--conf-file={self.file}"]
        with self.file.with_suffix(".log").open("wb") as log:
            self._process = subprocess.Popen(command, stderr=log)
        wait_until(self._listens, "dnsmasq")

    def _listens(self):
        assert self._process.poll() is None, self.file.with_suffix(".log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.direct_port)) == 0

    def _stop(self):
        self._process.terminate()
        self._process.wait()

    def _query(self):
        packet, client = self._front.recvfrom(4096)
        labels, at = [], 12
        while size := packet[at]:
            labels.append(packet[at + 1 : (at := at + 1 + size)].decode(errors="replace"))
        self.asked.append(name := ".".join(labels).lower())
        if name.endswith(self.broken):
            self._front.sendto(packet[:2] + _SERVFAIL + packet[4:], client)
        elif not name.endswith(self.silent):
            self._queued.append((packet, client, self._loop.time()))
            self._pass_on()

    def _pass_on(self):
        while self._queued and len(self._waiting) < _AT_ONCE:
            self._number = (self._number + 1) % 65536
            self._waiting[self._number] = packet, _, _ = self._queued.popleft()
            self._back.sendto(self._number.to_bytes(2) + packet[2:], ("127.0.0.1", self.direct_port))

    def _answer(self):
        packet = self._back.recv(4096)
        query, client, asked_at = self._waiting.pop(int.from_bytes(packet[:2]))
        self._loop.call_at(asked_at + self.delay, self._front.sendto, query[:2] + packet[2:], client)
        self._pass_on()
