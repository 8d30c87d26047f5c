import pytest

from langrdp.episodes.alphabet import Step
from langrdp.export.wording import abbreviations, spell_reward
from langrdp.verification.wording import step_text


@pytest.mark.parametrize(
    ("reward", "shown"), [(1234.5, "+1,234.5"), (-0.123456, "-0.123456"), (1 / 3, "+0.3333")]
)
def test_a_logged_reward_is_shown_in_full(reward, shown):
    assert spell_reward(reward) == f" ({shown})"


def test_a_printed_step_has_its_exact_reward():
    assert step_text(Step("a", "x", 1.00000012)) == '["a" "x"/1.00000012]'


def test_long_labels_stay_distinct_and_show_where_they_part():
    alert = "Alert Fatal in the record layer of the connection: "
    labels = [alert + "handshake failure", alert + "unexpected message", "short"]
    labels += [f"{'x' * 40} {a}{'y' * 40} {b}" for a in "ab" for b in "ab"]
    short = abbreviations(labels)
    assert len(set(short.values())) == len(short) == 6
    assert max(map(len, short.values())) < 36
    assert "handshake" in short[f'"{labels[0]}"']
    assert "unexpected" in short[f'"{labels[1]}"']
