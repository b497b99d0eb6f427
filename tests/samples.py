"""Made-up mail. Each number gives another message, and the same number the same bytes."""

import random

_SPAM_WORDS = """winner prize cash bonus casino jackpot pills cheap offer claim urgent bitcoin profit free
guaranteed loan lottery millions discount exclusive unsubscribe miracle investment rich deal"""
_HAM_WORDS = """meeting agenda minutes review patch schedule lunch report draft budget thanks tomorrow
project release notes garden weekend library question attached chapter seminar train kitchen"""


def message(sender, subject, body, identifier="1"):
    head = (
        f"From: {sender}\nTo: alice@example.org\nSubject: {subject}\n"
        f"Date: Mon, 02 Nov 2026 10:00:00 +0000\nMessage-ID: <{identifier}@{sender.partition('@')[2]}>\n"
    )
    return f"{head}\n{body}\n".replace("\n", "\r\n").encode()


def spam(number=0):
    return _made_of(_SPAM_WORDS, f"offers{number}@deals.example", f"spam{number}")


def ham(number=0):
    return _made_of(_HAM_WORDS, f"colleague{number % 7}@work.example", f"ham{number}")


def _made_of(words, sender, identifier):
    choose = random.Random(identifier).choices
    lines = [" ".join(choose(words.split(), k=8)) for _ in range(6)]
    return message(sender, lines[0], "\n".join(lines[1:]), identifier)
