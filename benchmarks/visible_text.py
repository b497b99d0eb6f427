"""How well our visible text agrees with Chromium's `innerText`: `python -m benchmarks.visible_text`.

Every HTML part of the corpora is loaded at a desktop's width, with scripts off and every request refused.
`innerText` includes text that colour, size, opacity or position hides. So Chromium's own computed styles and
boxes find that text, and it is left out of the second figure.
"""

import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator

from playwright.sync_api import sync_playwright

from benchmarks.harness import Report, corpus
from spamd.mail.charsets import decode_html
from spamd.mail.html.reader import read_html
from spamd.mail.mime import open_message
from spamd.mail.page import tidy

CORPORA = ("spamassassin", "modern-early", "modern-spam", "modern-ham", "lists-early", "traps", "notices")
#: Returns `innerText`, and `innerText` again without the text that cannot be made out.
TEXTS = """() => {
  if (!document.body) return ['', ''];
  const all = document.body.innerText, faint = [];
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, own = getComputedStyle(node.parentElement), ink = channels(own.color);
    let ground = null, hidden = parseFloat(own.fontSize) < 3.5 || ink[3] === 0;
    if (!node.data.trim()) continue;
    for (let element = node.parentElement; element; element = element.parentElement) {
      const style = getComputedStyle(element), box = element.getBoundingClientRect();
      const paint = channels(style.backgroundColor);
      ground ??= style.backgroundImage != 'none' ? [-999, -999, -999] : paint[3] === 0 ? null : paint;
      hidden ||= style.opacity < 0.1 || box.right < -100;
      hidden ||= style.overflow != 'visible' && Math.min(box.width, box.height) <= 2;
    }
    if (hidden || (ground ?? [255, 255, 255]).slice(0, 3).every((one, at) => Math.abs(one - ink[at]) < 26))
      faint.push(node);
  }
  faint.forEach(node => node.data = ' ');
  return [all, document.body.innerText];
}"""


def html_parts(name: str) -> Iterator[str]:
    for _, file in corpus(name):
        for part in open_message(file.read_bytes()).root.leaves():
            if part.kind == "text/html":
                yield decode_html(part.content(), part.charset)


def words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", tidy(text).casefold()))


def main() -> None:
    report, step = Report(), int(sys.argv[1]) if sys.argv[1:] else 1
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        context = browser.new_context(
            java_script_enabled=False, offline=True, viewport={"width": 1000, "height": 700}
        )
        context.route("**/*", lambda route: route.abort())
        page = context.new_page()
        for name in CORPORA:
            counts, parts = Counter[str](), list(html_parts(name))[::step]
            for html in parts:
                page.set_content(re.sub(r"(?i)http-equiv", "data-equiv", html), wait_until="domcontentloaded")
                everything, legible = map(words, page.evaluate(TEXTS))
                ours = words(read_html(html).text)
                counts.update(ours=ours.total(), ours_agreed=(ours & everything).total())
                counts.update(theirs=legible.total(), theirs_agreed=(ours & legible).total())
            report.heading(f"{name}: {len(parts):,} HTML parts")
            report.ratio(
                "Our words that Chromium has", counts["ours_agreed"], counts["ours"], "", at_least=0.97
            )
            report.ratio(
                "Chromium's that we have", counts["theirs_agreed"], counts["theirs"], "", at_least=0.97
            )
    report.finish()


if __name__ == "__main__":
    main()
