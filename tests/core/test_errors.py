import pytest

import langrdp


def test_a_warning_points_at_the_users_line():
    log = langrdp.read_episodes([["x", ("a", "x", 0)]])
    with pytest.warns(langrdp.LangRDPWarning) as caught:
        langrdp.plan(langrdp.learn(log))
    assert {warning.filename for warning in caught} == {__file__}
