"""What any release saved still opens, and a damaged file gets one clear error."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import langrdp
from langrdp.core.labels import plain
from langrdp.model.files.codec import VERSION
from tests.core.logs import log_of, quiet_plan, saved

# Never regenerate these. A new format version adds files beside them.
SAVED = Path(__file__).parent / "saved"
LAYERED, CYCLIC = SAVED / "v1-layered.json", SAVED / "v1-cyclic.json"
ENDINGS = SAVED / "v2-endings.json"
EVERY = sorted(SAVED.glob("*.json"))
# What the release of format 2 made of a few episodes with each of its files.
RELEASED = json.loads((SAVED.parent / "predicted_by_release.json").read_text("utf-8"))


def test_a_layered_model_of_version_1():
    rdp = langrdp.load(LAYERED)
    assert (rdp.shape, rdp.n_states, rdp.horizon, rdp.n_episodes) == ("layered", 12, 5, 1000)
    policy = langrdp.plan(rdp)
    assert langrdp.envs.make("tmaze").evaluate(policy) == policy.value == 4


def test_a_cyclic_model_of_version_1():
    rdp = langrdp.load(CYCLIC)
    assert (rdp.shape, rdp.n_episodes) == ("cyclic", 600)
    assert rdp.alphabet.observations == ((0, "é"), (1, "é"))
    assert rdp.alphabet.reward_bins
    assert rdp.evidence.log_loss.history_matters
    assert rdp.memory.parts[0].separators
    assert 0 < rdp.end_probability(rdp.start((0, "é"))) < 1


def test_a_model_of_version_2():
    """A third of its episodes end at once, and the rest on "stop" or after four steps."""
    rdp = langrdp.load(ENDINGS)
    assert [column.name for column in rdp.alphabet.schema.actions.columns] == ["move"]
    assert quiet_plan(rdp, 9).value == pytest.approx(4 * 2 / 3)


def test_a_factored_model():
    """From the middle of five cells: coffee at the left end, and then the desk at the right."""
    rdp = langrdp.load(SAVED / "v2-factored.json")
    assert [quiet_plan(rdp, n).value for n in (5, 6, 14)] == pytest.approx([0, 1, 2], abs=0.05)


def test_a_model_of_beliefs():
    """The weather keeps its mood for twenty days or so, and shows it four times in five."""
    rdp = langrdp.load(SAVED / "v2-beliefs.json")
    state = rdp.start()
    for seen in ["rain"] * 5 + ["sun"]:
        state = rdp.step(state, "none", seen)
    assert 0.55 < rdp.predict(state, "none")["rain", 0] < 0.75


def test_choosers():
    tit_for_tat = langrdp.load(SAVED / "v2-chooser.json")
    assert tit_for_tat.choices(tit_for_tat.step(tit_for_tat.start(), "c", "d"))["d"] > 0.9
    copier = langrdp.load(SAVED / "v2-chooser-factored.json").agent(0)  # of the 7th last reward
    copier.reset()
    choices = []
    for reward in [1, 0, 1, 1, 0, 0, 0] * 2:
        choices.append(copier.act())
        copier.observe(None, reward)
    assert choices[7:] == [1, 0, 1, 1, 0, 0, 0]


def test_a_mixture():
    """Of tit-for-tat and win-stay-lose-shift, which part ways when both have defected."""
    mixture = langrdp.load(SAVED / "v2-mixture.json")
    assert mixture.weights == (0.75, 0.25)
    states = [m.step(m.step(m.start(), "c", "d", 0), "d", "d", 1) for m in mixture.models]
    chances = [m.choices(q)["c"] for m, q in zip(mixture.models, states, strict=True)]
    assert chances == pytest.approx([0, 1], abs=0.1)


def test_an_exact_model():
    lock = langrdp.load(SAVED / "v2-exact.json")
    state = lock.step(lock.step(lock.start(), "card", "beep"), "pin", "click")
    assert lock.predict(state, "push") == {("open", 0): 1}


def predictions(model, traces):
    """Of a mixture, the chances are those of its first kind."""
    rdp, chances = getattr(model, "models", [model])[0], []
    for first, *steps in traces:
        state = rdp.start(first)
        for step in steps:
            found = rdp.choices(state) if rdp.is_chooser else rdp.predict(state, step[0])
            chances.append(max(found.values(), default=0))
            state = rdp.step(state, *step)
    frame = langrdp.annotate(model, langrdp.read_episodes(traces, horizon=min(rdp.horizon, 12)))
    return {
        "chances": chances,
        "surprises": list(frame["surprise"]),
        "states": list(frame["state"]),
    }


@pytest.mark.filterwarnings("ignore::langrdp.LangRDPWarning")
@pytest.mark.parametrize("name", RELEASED)
def test_an_earlier_format_predicts_what_its_release_did(name, tmp_path):
    expected, model = RELEASED[name], langrdp.load(SAVED / f"{name}.json")
    traces = [[plain(first), *map(plain, steps)] for first, *steps in expected["episodes"]]
    saved(model, tmp_path)
    for each in model, langrdp.load(tmp_path / "model.json"):
        found = predictions(each, traces)
        assert found["states"] == expected["states"]
        assert found["chances"] == pytest.approx(expected["chances"], abs=1e-4)
        assert found["surprises"] == pytest.approx(expected["surprises"], abs=1e-3)


@pytest.mark.parametrize("path", EVERY, ids=lambda path: path.stem)
def test_nothing_of_a_saved_file_is_lost(path, tmp_path):
    first = saved(model := langrdp.load(path), tmp_path)
    again = langrdp.load(tmp_path / "model.json")
    assert saved(again, tmp_path) == first
    document, kinds = json.loads(path.read_text("utf-8")), getattr(again, "models", [again])
    if document["version"] == VERSION:
        assert json.loads(first) == document
    for rdp, own in zip(kinds, document.get("models", [document]), strict=True):
        assert (rdp.evidence and rdp.evidence.reason) == (own.get("evidence") or {}).get("reason")
        assert [rival.name for rival in rdp.rivals] == [it["name"] for it in own.get("rivals", [])]
    assert repr(again) == repr(model)


@pytest.mark.parametrize("label", [7, 2.5, True, "7 up", '"\n\\', (1, ("a", None)), 2**70])
def test_labels_come_back_as_they_were_given(label, tmp_path):
    saved(langrdp.adact_h(log_of([[label, (label, label, 1)]])), tmp_path)
    alphabet = langrdp.load(tmp_path / "model.json").alphabet
    assert [(x, type(x)) for x in (*alphabet.actions, *alphabet.observations)] == [
        (label, type(label))
    ] * 2


def test_an_infinite_label_still_matches(tmp_path):
    saved(langrdp.adact_h(log_of([[0, ("a", np.inf, 1)]])), tmp_path)
    rdp = langrdp.load(tmp_path / "model.json")
    assert rdp.follow(rdp.start(0), "a", np.inf)[1]


def edited(**changes):
    return json.dumps(json.loads(LAYERED.read_text("utf-8")) | changes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a langrdp model"),
        ("episode,step\n", "not a langrdp model"),
        ("[" * 100_000, "not a langrdp model"),
        (LAYERED.read_text("utf-8")[:500], "damaged"),
        (edited(version=4), "version 4.*upgrade"),
        (edited(format="other"), "format 'other'"),
        (edited(horizon=0), "must have a horizon"),
        (edited(actions=[]), "damaged"),
        (edited(states=[{"arrows": [[0, 9, 1, 0.0]]}] * 2), "no such state"),
    ],
    ids=range(9),
)
def test_a_damaged_file_is_named(text, message, tmp_path):
    (path := tmp_path / "model.json").write_text(text, "utf-8")
    with pytest.raises(langrdp.LangRDPError, match=message) as error:
        langrdp.load(path)
    assert str(path) in str(error.value)


def places(value):
    """Each (container, key) within a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value) if type(value) is list else 0)
    for key in keys:
        yield value, key
        yield from places(value[key])


@settings(max_examples=300)
@given(st.sampled_from(EVERY), st.data())
def test_any_edit_is_refused_or_gives_a_usable_model(tmp_path_factory, original, data):
    model = json.loads(original.read_text("utf-8"))
    choices = list(places(model))
    container, key = choices[data.draw(st.integers(0, len(choices) - 1))]
    container[key] = data.draw(st.sampled_from([None, -1, 0, 1, 3, 10**6, 0.5, "x", [], {}]))
    (path := tmp_path_factory.getbasetemp() / "edited.json").write_text(json.dumps(model))
    with suppress(langrdp.LangRDPError):
        loaded = langrdp.load(path)
        for rdp in getattr(loaded, "models", [loaded]):
            if rdp.is_chooser:
                assert set(rdp.choices(rdp.start())) == set(rdp.alphabet.actions)
            else:
                policy = quiet_plan(rdp, min(rdp.horizon, 50))
                assert policy.action(rdp.start(), 0) in rdp.alphabet.actions


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fill_the_disk(path, text, **_):
        path.write_bytes(text[:10].encode())
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(langrdp.LangRDPError, match="No space left"):
        langrdp.load(LAYERED).save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("path", [None, 3, "a\0b", "absent.json"])
def test_a_bad_path_is_refused(path):
    with pytest.raises(langrdp.LangRDPError, match="path"):
        langrdp.load(path)
