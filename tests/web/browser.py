"""Headless Chromium, as the system has it, which reaches nothing but the addresses that a test opens."""

import contextlib
import os

from playwright.sync_api import expect, sync_playwright

from tests.servers.process import need

PASSWORD = "correct horse bättery"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

expect.set_options(timeout=60_000)


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        # Its sandbox does not start for root.
        browser = playwright.chromium.launch(
            executable_path=need("chromium"), args=_QUIET, chromium_sandbox=os.getuid() != 0
        )
        yield browser
        browser.close()


def log_in(page, address, password):
    page.goto(address)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Log out")).to_be_visible()
