import json

import pytest

import langrdp

SAFE = "never([A O/<0])"


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("models") / "model.json" for _ in range(2)]
    for path, length in zip(paths, (5, 4), strict=True):
        langrdp.adact_h(langrdp.envs.make("tmaze", length=length).sample(1000)).save(path)
    return paths


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([SAFE, "--policy"], 0, "Holds"),
        ([SAFE], 1, '"end"/-1]'),
        ([SAFE, "--horizon", 4], 3, "Inconclusive"),
        ([SAFE, "--policy", "--confidence", 0.999], 3, "too thin"),
        ([SAFE, "--policy", "--at-least", 0.95], 0, "Passes"),
        ([SAFE, "--policy", "--at-least", 0.999], 3, "lower bound is below 0.999"),
        ([SAFE, "--at-least", 0.5], 1, "upper bound is below 0.5"),
        (['[A "wall0"/R] ...', "--policy", "--at-least", 0.3], 0, "Passes"),
    ],
)
def test_the_exit_status_is_the_verdict(cli, models, arguments, status, words):
    result = cli("verify", models[0], *arguments)
    assert result.status == status and words in result.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["never([A O/<0]"], "error:"),
        (["never([A (place=1)/R])"], "no column"),
        (["G(", "--ltl"], "ends too soon"),
        ([SAFE, "--at-least", 95], "probability"),
        ([SAFE, "--at-least", "nan"], "probability"),
        ([SAFE, "--policy", "--horizon", 0], "horizon=0"),
    ],
)
def test_bad_input_is_status_2(cli, models, arguments, words):
    result = cli("verify", models[0], *arguments)
    assert (result.status, result.out) == (2, "") and words in result.err


def test_json_holds_the_counterexample(cli, models, tmp_path):
    (tmp_path / "mine.rdp").write_text(f"safe = {SAFE}\n")
    result = cli("verify", models[0], "safe", "--patterns", tmp_path / "mine.rdp", "--json")
    found = json.loads(result.out)
    assert (found["passes"], found["holds"], found["min_probability"]) == (False, False, 0)
    assert found["counterexample"][-1][1:] == ["end", -1] and len(found["counts"]) == 6


def test_a_vacuous_property_warns_on_standard_error(cli, models):
    assert "vacuously" in cli("verify", models[0], "never([A O/>9])", "--policy").err


def test_compare_gates_on_equivalence(cli, models):
    assert cli("compare", models[0], models[0]).status == 0
    result = cli("compare", *models, "--json")
    assert result.status == 1 and len(json.loads(result.out)["history"]) == 3
