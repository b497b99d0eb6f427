"""Measure what one user can do to everyone else's mail, and what one report is worth, in a simulated site.

    python -m benchmarks.feedback [--corpus NAME[,NAME]] [--seeds N] [--first-seed N] [SCENARIO...]

The site first learns a sixth of the shuffled corpus. The rest arrives over 60 days, and users correct every
wrong verdict. Each scenario is compared with the same mail at the same site without it, for the other users.
The exit status is 1 if a figure falls short of its target.
"""

import argparse
import gc
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from random import Random
from statistics import fmean, stdev
from zlib import crc32

from benchmarks import harness
from benchmarks.accuracy import line
from benchmarks.scenarios import SCENARIOS, Corpus, Ordinary, Reports, likes
from benchmarks.simulated_site import DAYS, USERS, Copies, Message, running, with_recipient
from benchmarks.trials.corpora import Figure, labelled_mail
from spamd import logs
from spamd.evaluation.simulation import shuffled
from spamd.imap.records import DAY
from spamd.labels import Label
from spamd.mail.identity import digest
from spamd.mail.mailing_lists import is_discussion, is_newsletter
from spamd.mail.parse import parse

MOST_RISE = {Label.HAM: 0.001, Label.SPAM: 0.005}
ERRORS = {Label.HAM: "good mail put in Junk", Label.SPAM: "spam missed"}
SUBSCRIBERS, LEAST_ISSUES = 10, 5

#: Mail by its label, and by whether it was put in Junk.
Counts = Counter[tuple[Label, bool]]


def may_be_newsletter(message: Message) -> bool:
    label, _, mail = message
    return label is Label.HAM and "in-reply-to" not in mail.fields and not is_discussion(mail)


def corpus_of(*names: str) -> Corpus:
    labelled = {}
    for name in names:
        harness.corpus(name)
        labelled |= {digest(raw): (label, raw) for label, raw in labelled_mail(harness.CACHE, name)}
    messages = [Message(label, at, parse(raw)) for at, (label, raw) in labelled.items()]
    by_sender = defaultdict(list)
    for one in messages:
        by_sender[one.mail.sender].append(one)
    # Old newsletters have no List-Unsubscribe. They are the regular senders who never answer anyone.
    newsletters = {
        sender
        for sender, sent in by_sender.items()
        if all(map(may_be_newsletter, sent))
        and (len(sent) >= LEAST_ISSUES or is_newsletter(sent[0].mail))
        and len(sent) < len(messages) / 50
    }
    return Corpus(messages, {at: raw for at, (_, raw) in labelled.items()}, newsletters)


def recipients(message: Message, corpus: Corpus, dice: Random) -> list[str]:
    """A person writes to one user, and a newsletter to its subscribers. Spam and feeds go to anyone."""
    sender = Random(crc32(message.mail.sender.encode()))
    if message.mail.sender in corpus.newsletters:
        return sender.sample(USERS, SUBSCRIBERS)
    is_personal = message.label is Label.HAM and not is_discussion(message.mail)
    return [(sender if is_personal else dice).choice(USERS)]


def run(corpus: Corpus, scenario: Ordinary, seed: int, copies: Copies) -> Counts:
    """Count the mail of the users who do no harm."""
    mixed, dice, counts = shuffled(corpus.messages, seed), Random(seed), Counts()
    first, stream = mixed[: len(mixed) // 6], mixed[len(mixed) // 6 :]
    lessons = [one._replace(mail=with_recipient(one.mail, dice.choice(USERS))) for one in first]
    with running(lessons, copies) as site:
        for day in range(DAYS):
            start, end = (len(stream) * at // DAYS for at in (day, day + 1))
            site.now = site.began + day * DAY
            scenario.begin_day(site, day, stream[:start], stream[start:])
            for message in stream[start:end]:
                site.now += DAY // (end - start + 1)
                # A mailing reaches all its subscribers before any of them reads it.
                for delivered in [site.deliver(message, user) for user in recipients(message, corpus, dice)]:
                    if delivered.user not in scenario.CULPRITS and likes(delivered.user, message, corpus):
                        counts[message.label, delivered.junked] += 1
                    scenario.handle(site, message, delivered)
            site.end_day()
            scenario.held |= site.held()
    return counts


def errors(counts: Counts, label: Label) -> float:
    return counts[label, label is Label.HAM] / (counts[label, True] + counts[label, False])


def figures(corpus: Corpus, names: list[str], seeds: range) -> Iterator[Figure]:
    kinds = {"ordinary": Ordinary} | {name: SCENARIOS[name] for name in names}
    scenarios = {name: [kind(corpus, seed) for seed in seeds] for name, kind in kinds.items()}
    counts = defaultdict[str, list[Counts]](list)
    for at, seed in enumerate(seeds):
        copies = Copies()
        for name in kinds:
            counts[name].append(run(corpus, scenarios[name][at], seed, copies))
    ordinary = counts.pop("ordinary")
    total = sum(ordinary, Counts())
    for label, error in ERRORS.items():
        yield Figure(
            f"ordinary: {error}, of {total[label, True] + total[label, False]}", errors(total, label)
        )
    for name, runs in counts.items():
        if name == "reports":
            yield from Reports.figures(scenarios[name])
            continue
        held = dict(sum((one.held for one in scenarios[name]), Counter()))
        for label, most in MOST_RISE.items():
            rises = [errors(one, label) - errors(its, label) for one, its in zip(runs, ordinary, strict=True)]
            spread = f", standard error {stdev(rises) / len(rises) ** 0.5:.3%}" if len(rises) > 1 else ""
            yield Figure(f"{name}: rise in {ERRORS[label]}{spread}; held {held}", fmean(rises), at_most=most)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="SCENARIO", help=f"{', '.join(SCENARIOS)}; default: all")
    parser.add_argument("--corpus", default="spamassassin")
    parser.add_argument("--seeds", type=int, default=8, help="how many orders of the mail; default: 8")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - SCENARIOS.keys():
        parser.error(f"no scenario {', '.join(unknown)}: choose from {', '.join(SCENARIOS)}")
    logs.configure("error")
    corpus, all_met = corpus_of(*arguments.corpus.split(",")), True
    gc.freeze()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    for figure in figures(corpus, arguments.names or list(SCENARIOS), seeds):
        print(line(figure), flush=True)
        all_met &= figure.is_met
    return int(not all_met)


if __name__ == "__main__":
    sys.exit(main())
