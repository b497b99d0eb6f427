import re
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from spamd.web import charts
from spamd.web.showing import mail, prose

HOSTILE = st.text(st.characters() | st.sampled_from("<>&\"'`\u202e\u2066\x1b\0\ud800"))


@given(HOSTILE)
def test_no_text_becomes_markup_or_keeps_a_control_character(text):
    for shown in (mail(text), prose(text)):
        rest = re.sub(r'</?(bdi|mark|code)>|<span class="quiet"></span>', "", shown)
        assert not set("<>\"'") & set(rest)
        assert not [c for c in rest if unicodedata.category(c).startswith("C") and c not in "\n\t"]


def test_a_direction_character_is_shown_and_other_scripts_are_left_alone():
    assert mail("invoice\u202efdp.exe") == "<bdi>invoice<mark>U+202E</mark>fdp.exe</bdi>"
    assert mail("Grüße שלום 你好") == "<bdi>Grüße שלום 你好</bdi>"


@given(st.lists(st.tuples(st.integers(0, 10**7), st.integers(0, 50)), min_size=1, max_size=90))
def test_columns_stay_inside_the_plot_and_the_tallest_uses_it(days):
    chart = charts.columns([("day", {"ham": a, "spam": b}) for a, b in days], {"ham": "Good", "spam": "Spam"})
    tops = [top for column in chart.columns for _, top, _ in column.parts]
    assert not tops or 0 <= min(tops) <= 50
    assert 2 <= len(chart.levels) <= 6
