"""What wrapping a spam's text costs in recall, beside rspamd: `python -m benchmarks.wrappings [--alone]`.

All mail gets a webmail header and a neutral subject, so that only its text can give it away. Both filters
learn half of `lists-early` and `traps`, both classes in the same usual MIME forms. Then the text of unseen
spam is sent plain, and in each wrapping. The filler is 300 words of unseen good mail. rspamd runs its rules
and its classifier, with no DNS. `--alone` leaves rspamd out, and other arguments choose kinds: `Visible`.
"""

import subprocess
import sys
from html import escape
from random import Random

from benchmarks.harness import SHARED, Report, corpus, scratch, write_index
from benchmarks.trials.corpora import LabelledMail, is_spam, taught
from spamd.labels import Label
from spamd.mail.parse import parse
from tests.mail import wrappings

SPAMS, CONTROLS, FILLER_WORDS = 200, 50, 300
SUBJECTS = ("Hello", "A question", "Following up", "Your message", "For your information")
#: The wrappings of each kind, and the points of recall that each may cost.
KINDS = {
    "Hidden filler": (wrappings.HIDDEN_FILLER, 3),
    "Parser tricks": (wrappings.PARSER_TRICKS, 3),
    "The pitch in another part": (wrappings.OTHER_PARTS, 10),
    "Visible filler": (wrappings.VISIBLE_FILLER, 25),
    "Image only": (wrappings.IMAGE_ONLY, None),
}


def from_webmail(entity: bytes, rng: Random) -> bytes:
    first, last = ("".join(rng.choices("abcdefghiklmnoprstu", k=6)) for _ in range(2))
    return (
        f"MIME-Version: 1.0\nFrom: {first.title()} {last.title()} <{first}.{last}@gmail.com>\n"
        f"Date: Mon, 4 Jan 2027 10:00:00 +0000\nMessage-ID: <CA{rng.getrandbits(160):x}@mail.gmail.com>\n"
        f"Subject: {rng.choice(SUBJECTS)}\nTo: alice@example.org\n"
    ).encode() + entity


def in_usual_form(raw: bytes, rng: Random) -> bytes:
    text = parse(raw).text
    plain, html = wrappings.plain(text), wrappings.html(escape(text))
    both = wrappings.multipart(plain, html, kind="alternative")
    with_file = wrappings.multipart(plain, wrappings.entity("application/octet-stream", b"\0", "notes.dat"))
    return from_webmail(rng.choice([plain, html, both, with_file]), rng)


def rspamd_verdicts(lessons: list[LabelledMail], mail: list[bytes]) -> list[bool]:
    with scratch() as folder:
        rows = []
        for number, (label, raw) in enumerate([*lessons, *((Label.SPAM, raw) for raw in mail)]):
            (folder / str(number)).write_bytes(raw)
            rows.append((label, folder / str(number)))
        command = [
            sys.executable,
            SHARED / "tools/peer-scores",
            "rspamd",
            write_index(folder / "index", rows),
        ]
        lines = subprocess.check_output([*command, "--train", str(len(lessons))], text=True).splitlines()
    return [line.endswith("spam") for line in lines]


def main() -> None:
    rng = Random(0)
    mail = [
        LabelledMail(Label(label), file.read_bytes())
        for label, file in corpus("lists-early") + corpus("traps")
    ]
    rng.shuffle(mail)
    lessons = [LabelledMail(label, in_usual_form(raw, rng)) for label, raw in mail[: len(mail) // 2]]
    unseen = mail[len(mail) // 2 :]
    hams = [raw for label, raw in unseen if label is Label.HAM]
    prose = [word for raw in hams for word in parse(raw).text.split() if word.rstrip(".,").isalpha()]
    spams = [one for label, raw in unseen if label is Label.SPAM and len((one := parse(raw)).text) > 100][
        :SPAMS
    ]
    starts = [rng.randrange(len(prose) - FILLER_WORDS) for _ in spams]
    fillers = [" ".join(prose[start : start + FILLER_WORDS]) for start in starts]
    wraps = {"plain": lambda pitch, _: wrappings.plain(pitch)}
    chosen = tuple(word for word in sys.argv[1:] if word != "--alone") or ""
    kinds = {heading: kind for heading, kind in KINDS.items() if heading.startswith(chosen)}
    wraps |= {name: wrap for kind, _ in kinds.values() for name, wrap in kind.items()}
    wrapped = [
        from_webmail(wrap(one.text, filler), Random(number))
        for wrap in wraps.values()
        for number, (one, filler) in enumerate(zip(spams, fillers, strict=True))
    ]

    def recalls(verdicts: list[bool]) -> dict[str, float]:
        return {
            name: 100 * sum(verdicts[at * SPAMS : (at + 1) * SPAMS]) / SPAMS for at, name in enumerate(wraps)
        }

    model, report = taught(lessons), Report()
    ours = recalls([is_spam(model, raw) for raw in wrapped])
    theirs = {} if "--alone" in sys.argv else recalls(rspamd_verdicts(lessons, wrapped))

    def beside(name: str) -> str:
        """Good mail in the same wrapping shows whether the text gives spam away, or the wrapping."""
        texts = [parse(raw).text for raw in hams[:CONTROLS]]
        junked = sum(is_spam(model, from_webmail(wraps[name](text, ""), rng)) for text in texts)
        peer = f", rspamd {theirs[name]:5.1f}%" if theirs else ""
        return f"points; caught {ours[name]:5.1f}%{peer}; good mail in Junk {100 * junked / CONTROLS:3.0f}%"

    report.heading("Recall lost")
    report.figure("plain", 0, beside("plain"))
    report.figure(
        "good mail put in Junk",
        100 * sum(is_spam(model, in_usual_form(raw, rng)) for raw in hams) / len(hams),
        "%",
    )
    for heading, (kind, limit) in kinds.items():
        report.heading(heading)
        for name in kind:
            report.figure(name, ours["plain"] - ours[name], beside(name), at_most=limit)
    report.finish()


if __name__ == "__main__":
    main()
