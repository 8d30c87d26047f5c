"""`learn_mixture`, on logs whose kinds were planted."""

import json
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import langrdp
from langrdp import envs
from langrdp.core.errors import ArgumentError, ModelError

pytestmark = pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")

learn_mixture = partial(langrdp.learn_mixture, effort=0.1)
REPEATS = (0.9, 0.1, 0.9)  # by subject, in turn: the chance that a symbol is the last one again


def table(subjects, sessions, steps, seed):
    rng, rows = np.random.default_rng(seed), []
    for subject, session in np.ndindex(subjects, sessions):
        changes = rng.random(steps) >= REPEATS[subject % 3]
        symbols = (rng.integers(2) + np.cumsum(changes)) % 2
        rows += [(subject, session, t, "go", "xy"[s], 0) for t, s in enumerate(symbols, 1)]
    columns = ["subject", "session", "step", "action", "observation", "reward"]
    return pl.DataFrame(rows, columns, orient="row")


def read(frame, **options):
    return langrdp.read_episodes(frame, episode=["subject", "session"], **options)


def kinds(log):
    return log.key_frame()["subject"].cast(int).to_numpy() % 3 % 2


@pytest.fixture(scope="module")
def mixture():
    return learn_mixture(read(table(60, 1, 30, 0)))


def test_it_finds_the_kinds_and_their_weights(mixture):
    assert mixture.weights == pytest.approx((2 / 3, 1 / 3))
    new = read(table(30, 1, 30, 1))
    assert mixture.membership(new)[:, 1] == pytest.approx(kinds(new), abs=0.01)
    for model, chance in zip(mixture.models, REPEATS, strict=False):
        after = model.step(model.start(), "go", "x")
        assert model.predict(after, "go")["x", 0] == pytest.approx(chance, abs=0.04)


def test_the_score_is_that_of_the_planted_mixture(mixture):
    new, total = read(table(90, 1, 30, 1)), 0.0
    for _, *steps in new:
        repeats = np.array([a == b for a, b in pairwise(steps)])
        chances = [np.where(repeats, p, 1 - p).prod() / 2 for p in REPEATS]
        total -= np.log(np.mean(chances))
    assert langrdp.score(mixture, new).log_loss == pytest.approx(total / new.n_steps, abs=0.01)


def test_a_group_has_one_kind():
    log = read(table(24, 12, 4, 0), group="subject")
    membership = learn_mixture(log, k=2).membership(log)
    assert membership[:, 1] == pytest.approx(kinds(log), abs=0.01)


def test_row_order_changes_nothing(mixture):
    again = learn_mixture(read(table(60, 1, 30, 0).sample(fraction=1, shuffle=True, seed=0)))
    new = read(table(9, 1, 5, 1))
    assert np.array_equal(again.membership(new), mixture.membership(new))


def test_it_invents_no_kinds():
    alike = read(table(120, 1, 30, 0).filter(pl.col("subject") % 3 == 0))
    assert learn_mixture(alike).weights == (1.0,)


def test_a_remembered_cue_is_no_kind():
    assert len(learn_mixture(envs.make("tmaze").sample(300, seed=0)).models) == 1


@pytest.mark.parametrize("k", [0, 2.5, "2", 7])
def test_a_bad_number_of_kinds_is_refused(k):
    with pytest.raises(ArgumentError, match="k="):
        learn_mixture(read(table(6, 1, 5, 0)), k)


def test_it_saves_and_loads(mixture, tmp_path):
    mixture.save(path := tmp_path / "kinds.json")
    new, again = read(table(9, 1, 5, 1)), langrdp.load(path)
    assert langrdp.score(again, new) == langrdp.score(mixture, new)
    with pytest.raises(ArgumentError, match="mixture's `models`"):
        langrdp.plan(again)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"weights": [0.5, 0.4]}))
    with pytest.raises(ModelError, match="weights"):
        langrdp.load(path)


def test_the_command(cli, tmp_path):
    table(30, 1, 30, 0).write_csv(log := tmp_path / "log.csv")
    saved, rows, keys = tmp_path / "kinds.json", tmp_path / "rows.csv", "--episode=subject"
    flags = keys, "--kinds=2", "--effort=0.1"
    result = cli("mixture", log, *flags, "-o", saved, "--membership", rows, "--json")
    assert [kind["episodes"] for kind in json.loads(result.out)["kinds"]] == [20, 10]
    written = pl.read_csv(rows)
    assert written["kind_2"].to_list() == pytest.approx(list(written["subject"] % 3 % 2), abs=0.01)
    assert cli("evaluate", saved, log, keys).status == 0
    assert cli("explain", tmp_path / "kinds-2.json").status == 0
    assert "mixture of models" in cli("explain", saved).err


def test_the_effort_bounds_the_kinds_that_are_tried(monkeypatch):
    """Each of five kinds keeps to two symbols of its own."""
    monkeypatch.setattr("langrdp.learning.mixture.learner.KIND_WORK", 1e5)
    words = np.random.default_rng(0).integers(2, size=(150, 12)) + np.arange(150)[:, None] % 5 * 2
    log = langrdp.read_sequences(words.tolist())

    def most_tried(effort):
        stages = []
        learn_mixture(log, effort=effort, progress=lambda *stage: stages.append(stage))
        return max(done for name, done, _ in stages if name == "looking for kinds")

    assert most_tried(0.01) == 2 < 5 <= most_tried(0.2)
    assert len(learn_mixture(log, 5, effort=0.01).models) == 5
