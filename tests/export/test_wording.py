import pytest

from langrdp.episodes.alphabet import Step
from langrdp.export.wording import spell_reward
from langrdp.verification.wording import step_text


@pytest.mark.parametrize(
    ("reward", "shown"), [(1234.5, "+1,234.5"), (-0.123456, "-0.123456"), (1 / 3, "+0.3333")]
)
def test_a_logged_reward_is_shown_in_full(reward, shown):
    assert spell_reward(reward) == f" ({shown})"


def test_a_printed_step_has_its_exact_reward():
    assert step_text(Step("a", "x", 1.00000012)) == '["a" "x"/1.00000012]'
