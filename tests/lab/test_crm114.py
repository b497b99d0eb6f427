import math
import subprocess

import numpy as np
import pytest

from spamd.lab.classifiers.counts import MAX_COUNT, Counts
from spamd.lab.classifiers.registry import create
from spamd.labels import Label
from tests import samples
from tests.servers.process import need


def score(lessons, text):
    model = create("crm114")
    for label, lesson in lessons:
        model.learn(model.prepare(lesson), label)
    return model.classify(model.prepare(text)).score


def odds(weight, spam, ham):
    lean = weight * (spam - ham) / (16 * (weight * (spam + ham) + 1))
    return math.log10((0.5 + lean) / (0.5 - lean))


def test_phrases_weigh_four_to_the_power_of_their_further_words():
    # No phrase that reaches back before "a" matches. What is left: a, b, c, "a b", "b c", "a _ c", "a b c".
    lessons = [(Label.SPAM, b"p q r s a b c"), (Label.HAM, b"t u v w a")]
    expected = odds(1, 1, 1) + 2 * odds(1, 1, 0) + 3 * odds(4, 1, 0) + odds(16, 1, 0)
    assert score(lessons, b"k l m n a b c") == pytest.approx(expected, abs=1e-5)


def test_a_phrase_matches_across_a_changed_word_but_not_beyond_five_words():
    lessons = [(Label.SPAM, b"p q r s buy 1 2 3 now later")]
    assert score(lessons, b"k l m n buy x y z now later") == pytest.approx(
        3 * odds(1, 1, 0) + 2 * odds(4, 1, 0), abs=1e-5
    )


def test_scores_equal_those_of_the_real_crm114(tmp_path):
    def crm(program, text):
        return subprocess.check_output([need("crm"), f"-{{ {program} }}"], input=text, cwd=tmp_path)

    lessons = [(Label.SPAM, samples.spam(n)) for n in range(3)] + [
        (Label.HAM, samples.ham(n)) for n in range(3)
    ]
    for label, text in lessons:
        crm(f"learn <markovian> ({label}.css)", text)
    for text in (samples.spam(7), samples.ham(7), samples.spam(1), b"\xff free\tlunch"):
        said = crm("isolate (:s:); { classify <markovian> (spam.css | ham.css) (:s:) }; output /:*:s:/", text)
        assert score(lessons, text) == pytest.approx(float(said.split(b"pR:")[1].split()[0]), rel=0.005)


def test_the_verdict_that_a_message_was_given_is_no_evidence():
    assert score([(Label.SPAM, b"X-Spam-Flag: YES\n\nfree")], b"X-Spam-Flag: YES\n\nlunch") == 0


def test_a_full_table_keeps_frequent_features_and_never_mixes_two():
    counts, frequent = Counts(bits=4), np.array([5], np.uint64)
    counts.add(frequent.repeat(MAX_COUNT + 9), Label.SPAM)
    counts.add(np.arange(100, 1000, dtype=np.uint64), Label.HAM)
    assert [part.tolist() for part in counts.get(frequent)] == [[0], [MAX_COUNT], [True]]
    assert not counts.get(np.arange(2000, 3000, dtype=np.uint64))[2].any()
