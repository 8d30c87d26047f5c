"""A property that does not mean what it seems to is warned of, and a sound one is not."""

import warnings

import pytest

import langrdp

NAMES = "\n".join(f'{o} = [A "{o}"/R]' for o in ["go", "req", "ack", "idle"])


@pytest.fixture(scope="module")
def rdp():
    """The request is never answered."""
    trace = ["go", *(("tick", o, 0) for o in ["ack", "req", "idle", "idle", "go"])]
    return langrdp.adact_h(langrdp.read_episodes([trace] * 400))


def heard(rdp, text):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        holds = langrdp.verify(rdp, text, definitions=NAMES).holds
    return holds, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("text", "advice", "cured"),
    [
        ("eventually(req !idle)", '(. & ![A "idle"/R])', "eventually(req (. & !idle))"),
        ("eventually(req !ack go)", '(. & ![A "ack"/R])', "eventually(req (. & !ack) go)"),
        ("eventually(req always(ack))", "... p always(q)", "... req always(ack)"),
        ("eventually(req never(idle))", "(.+ & !(", "eventually(req (.+ & never(idle)))"),
        ("followed_within(req, ack, 9)", "!(... p never(q))", "!(... req never(ack))"),
        ("followed_within(req, ack, 4)", "shorter", "followed_within(req, ack, 3)"),
        ("never(req . . . . idle)", "under 6 steps", "never(req . idle)"),
        ("precedes(go, req)", '([start "go"] ...) | p', '([start "go"] ...) | precedes(go, req)'),
        ("precedes(req, go)", '[start !"go"] ...) & p', '([start !"go"] ...) & precedes(req, go)'),
        ('!([start "req"] ...)', '[A "req"/R]', "never(req)"),
        ("never(req & idle) & eventually(go)", "No step", "never(req idle) & eventually(go)"),
    ],
)
def test_the_advice_changes_the_verdict(rdp, text, advice, cured):
    misleading, warning = heard(rdp, text)
    assert advice in warning
    assert heard(rdp, cured)[0] == (not misleading)


@pytest.mark.parametrize(
    "text",
    [
        "followed_within(req, idle, 3)",
        "until(!req, req)",
        "precedes(ack, req)",
        "always(!req)",
        "eventually(req idle* go)",
        "eventually(go)",
        "never(idle .{4})",
        '[start "go"] never(go ack)',
    ],
)
def test_a_sound_property_draws_no_warning(rdp, text):
    assert heard(rdp, text)[1] == ""


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("always(!ack | eventually(idle))", True),
        ("always(!req | . idle)", True),
        ("never(req & eventually(idle))", False),
        ("!ack | eventually(go go)", False),
        ("precedes(ack, req) & always(!req | eventually(idle))", True),
    ],
)
def test_a_pattern_that_looks_like_ltl_is_told_its_formula(rdp, text, meant):
    with pytest.warns(langrdp.LangRDPWarning) as caught:
        assert langrdp.verify(rdp, text, definitions=NAMES).holds is not meant
    formula = max(str(warning.message).partition("the formula ")[2] for warning in caught)
    assert langrdp.verify(rdp, langrdp.ltl(formula)).holds is meant


def test_an_event_that_the_log_lacks_is_a_warning_and_stays_possible(rdp):
    with pytest.warns(langrdp.LangRDPWarning, match="no observation \"akc\". Did you mean 'ack'"):
        verdict = langrdp.verify(rdp, langrdp.ltl('F [A "akc"/R]'))
    # An event of chance 0.7% escapes 400 episodes more than one time in twenty.
    assert verdict.max_probability == 0 and 0.007 < verdict.bounds[1] < 0.1


def test_an_action_that_the_log_lacks_is_open_to_a_policy(rdp):
    with pytest.warns(langrdp.LangRDPWarning, match='no action "reset"'):
        verdict = langrdp.verify(rdp, 'never(["reset" O/R])')
        assert langrdp.verify(rdp, 'never(["reset" O/R])', policy=langrdp.plan(rdp)).holds
    assert verdict.holds is None and verdict.bounds == (0, 1) and '"reset"' in verdict.reason
