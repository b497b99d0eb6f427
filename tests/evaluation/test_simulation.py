import pytest

from spamd.config.feedback import Feedback, Policy
from spamd.evaluation import simulation
from spamd.evaluation.protocol import Example, Prediction
from spamd.labels import Label, Source

SPAM, HAM = Label.SPAM, Label.HAM


class Scripted:
    """Each message says what it is to score; the lessons are noted."""

    def __init__(self):
        self.lessons = []

    def classify(self, prepared):
        return Prediction(len(self.lessons), "marked" in prepared, "unsure" in prepared)

    def learn(self, prepared, label, source=Source.POSTMASTER):
        self.lessons.append((prepared, label, source))


def stream(*mail):
    return [Example(name, label, name.encode(), name) for name, label in mail]


def feedback(mail, train=0, wrong=(), **settings):
    classifier = Scripted()
    scored = list(simulation.feedback(classifier, stream(*mail), Feedback(**settings), train, wrong))
    return scored, classifier.lessons


def test_online_scores_each_message_before_it_is_learned_and_learns_a_copy_once():
    classifier = Scripted()
    scored = simulation.online(classifier, stream(("a", SPAM), ("a", SPAM), ("b", HAM), ("a", HAM)))
    assert [one.score for one in scored] == [0, 1, 1, 2]
    assert [lesson[:2] for lesson in classifier.lessons] == [("a", SPAM), ("b", HAM), ("a", HAM)]


def test_holdout_never_learns_what_it_scores():
    scored = simulation.holdout(Scripted(), stream(("a", SPAM), ("b", HAM), ("c", HAM), ("d", SPAM)), 2)
    assert [(one.name, one.score) for one in scored] == [("c", 2), ("d", 2)]


MAIL = [("missed", SPAM), ("marked rightly", SPAM), ("marked wrongly", HAM), ("kept", HAM)]


@pytest.mark.parametrize(
    ("policy", "lessons"),
    [
        (Policy.NONE, []),
        (Policy.NOHAM_TOE, [("missed", SPAM, Source.MOVE)]),
        (
            Policy.ALWAYS_TOE,
            [
                ("missed", SPAM, Source.MOVE),
                ("marked wrongly", HAM, Source.MOVE),
                ("kept", HAM, Source.SAMPLE),
            ],
        ),
    ],
)
def test_each_policy_learns_what_the_feedback_table_says(policy, lessons):
    assert feedback(MAIL, policy=policy, sample_after_days=0)[1] == lessons


def test_a_mistaken_reader_teaches_the_wrong_label_but_is_scored_against_the_true_one():
    scored, lessons = feedback([("first", HAM), *MAIL], train=1, wrong=range(5), sample_after_days=0)
    assert [(one.name, one.label) for one in scored] == MAIL
    assert lessons == [
        ("first", SPAM, Source.POSTMASTER),
        ("missed", HAM, Source.SAMPLE),
        ("marked rightly", HAM, Source.MOVE),
        ("kept", SPAM, Source.MOVE),
    ]


def test_a_move_does_not_overrule_the_postmaster():
    assert feedback([("a", HAM), ("a", SPAM)], train=1)[1] == [("a", HAM, Source.POSTMASTER)]


def test_kept_mail_is_sampled_days_later_within_the_daily_quota_and_not_if_doubtful():
    mail = [("unsure", HAM)] + [(str(number), HAM) for number in range(1, 5 * simulation.MESSAGES_A_DAY)]
    # As the watcher does, it takes each day's from the newest mail that is old enough.
    assert sorted(int(name) for name, *_ in feedback(mail)[1]) == [*range(1, 21), *range(81, 101)]
    assert feedback(mail, sampling=False)[1] == []


def test_noise_is_an_exact_share_and_follows_the_seed():
    assert len(simulation.mistakes(1000, 0.024, seed=1)) == 24
    assert simulation.mistakes(1000, 0.024, 1) == simulation.mistakes(1000, 0.024, 1)
    assert simulation.mistakes(1000, 0.024, 1) != simulation.mistakes(1000, 0.024, 2)
