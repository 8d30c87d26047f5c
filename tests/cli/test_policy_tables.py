"""Policies that a user writes as JSON."""

import json
from pathlib import Path

import pytest

import langrdp

SAVED = Path(__file__).parents[1] / "model" / "saved"
ROOMS = langrdp.envs.World(
    actions=["sip", "walk"],
    start=[(0.5, "coffee", ("coffee", "sun")), (0.5, "hall", ("hall", "rain"))],
    step=lambda here, action: [
        (0.25, there, (there, sky), float(here == "coffee") * 2 - 1 if action == "sip" else 0)
        for there in ("coffee", "hall")
        for sky in ("sun", "rain")
    ],
    horizon=4,
)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("rooms") / "model.json"
    langrdp.learn(ROOMS.sample(1000)).save(path)
    return path


@pytest.fixture
def evaluate(cli, tmp_path):
    def run(model, table):
        (path := tmp_path / "table.json").write_text(json.dumps(table))
        status, out, err = cli("evaluate", model, "--policy", path, "--json")
        assert status == 0
        return json.loads(out)["value"], err

    return run


def test_a_key_may_test_one_column_and_the_first_that_fits_wins(evaluate, model):
    value, err = evaluate(model, {"0=coffee": "sip", "*": "walk"})
    assert value == pytest.approx(2, abs=0.1) and "warning" not in err
    value, _ = evaluate(model, {"1=sun": "walk", "0=coffee": "sip", "*": "walk"})
    assert value == pytest.approx(0.75, abs=0.1)


@pytest.mark.parametrize("key", ["coffee", "0=cofee"])
def test_a_key_that_fits_nothing_draws_a_warning(evaluate, model, key):
    assert "Did you mean '0=coffee'?" in evaluate(model, {key: "sip", "*": "walk"})[1]


def test_a_policy_that_takes_no_logged_action_is_said_to_be_uncovered(evaluate):
    assert "does not cover" in evaluate(SAVED / "v2-rivals.json", {"*": "Fly"})[1]
