"""`containing`, and what a family is said to have done."""

import numpy as np
import pytest

import langrdp

FATAL = 'eventually([A containing("Fatal")/R])'


@pytest.mark.parametrize(
    ("seen", "holds"), [("Alert Fatal (bad mac)", True), ("Fatal", True), ("Alert Warning", False)]
)
def test_a_fragment_matches_each_label_that_has_it(seen, holds):
    language = langrdp.language(FATAL)
    for same in language, langrdp.language(str(language)):
        assert same.holds([None, ("go", "ok", 0), ("go", seen, 0)]) == holds


def test_fragments_combine_with_one_another_and_with_columns():
    both = langrdp.language('[A containing("a")/R] & [A containing("b")/R] & ![A "ab"/R]')
    seen = ["ba", "ab", "a", "b"]
    assert [both.holds([None, ("go", x, 0)]) for x in seen] == [True, False, False, False]
    column = langrdp.language('[A (0=containing("1"))/R]')
    assert [column.holds([None, ("go", x, 0)]) for x in [(21, 0), (2, 1)]] == [True, False]


def test_a_family_that_was_not_needed_says_so():
    log = langrdp.read_sequences([list("abab"), list("cdcd")] * 100)
    rdp = langrdp.learn(log, family='{never([A containing("a")/R]) & never([A "c"/R]) & .{9}}')
    assert rdp.evidence.family[0].startswith("None of it was needed")


def test_a_language_that_separates_states_is_named():
    """The cue pays six steps later, which no default question reaches."""
    cues = np.random.default_rng(0).integers(2, size=300)
    log = [[int(cue), *[("go", "hall", 0)] * 5, ("go", "hall", int(cue))] for cue in cues]
    rdp = langrdp.learn(langrdp.read_episodes(log), family="{eventually([A O/1])}")
    assert "tells state" in rdp.evidence.family[0] and "[A O/1]" in rdp.evidence.family[0]
