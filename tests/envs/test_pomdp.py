"""The .POMDP reader: every form of the format, real files, mistakes and random text."""

import contextlib
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import langrdp
from langrdp.envs import END, read_pomdp

HEAD = "discount: 0.9\nvalues: reward\nstates: a b c\nactions: go stay\nobservations: x y\n"
PLAIN = HEAD + "T: * uniform\nO: * : * : x 1\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("pomdp") / "world.POMDP"

    def read(text, **options):
        path.write_bytes(text.encode())
        return read_pomdp(path, **{"horizon": 3} | options)

    return read


def targets(world, state, action):
    return {target: p for p, target, _, _ in world.step(state, action)}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", {"a": 1 / 3, "b": 1 / 3, "c": 1 / 3}),
        ("start: uniform", {"a": 1 / 3, "b": 1 / 3, "c": 1 / 3}),
        ("start:\n0.25 0 # a comment\n.75", {"a": 0.25, "c": 0.75}),
        ("start: 0 1 0", {"b": 1}),
        ("start: 0.33 0.33 0.33", {"a": 1 / 3, "b": 1 / 3, "c": 1 / 3}),
        ("start: b", {"b": 1}),
        ("start: 2", {"c": 1}),
        ("start include: a 2", {"a": 0.5, "c": 0.5}),
        ("start  include : 0 1", {"a": 0.5, "b": 0.5}),
        ("start exclude: a", {"b": 0.5, "c": 0.5}),
    ],
)
def test_every_form_of_start(read, line, expected):
    world = read(PLAIN.replace("T:", f"{line}\nT:"))
    assert {state: p for p, state, _ in world.start} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("T: go identity", {"b": 1}),
        ("T: go : identity", {"b": 1}),
        ("T: go : b : * : 0\nT: go : b : 2 : 1", {"c": 1}),
        ("T: go : b : * : 0.0\nT: go : b : a : 1.0", {"a": 1}),
        ("T: go : b : 0.5 0 0.5", {"a": 0.5, "c": 0.5}),
        ("T: go : b :\n0 0 1", {"c": 1}),
        ("T: go :\n1 0 0\n1 0 0\n0 0 1", {"a": 1}),
        ("T: go :\n1\n1 0 0", {"a": 1}),
        ("T: go\n1 0 0\n0 0.5 5e-1\n0 0 1", {"b": 0.5, "c": 0.5}),
        ("T: 0 : 1\n0 0 +1.", {"c": 1}),
        ("T: go identity\nT: go : b uniform", {"a": 1 / 3, "b": 1 / 3, "c": 1 / 3}),
        ("start: c\nT: * : b reset", {"c": 1}),
        ("T:go:b:* 0 T:go:b:a 1", {"a": 1}),
        ("T: go : b : a 1\nT: * identity", {"b": 1}),
        ("T: * identity\nT: go : * : * 0\nT: go : * : c 1", {"c": 1}),
        ("T: go : b : a 0.9\nT: go : b : a 0.333", {"a": 0.3331, "b": 0.3334, "c": 0.3334}),
    ],
)
def test_every_form_of_transition(read, lines, expected):
    world = read(f"{PLAIN}{lines}\nR: * : * : * : * 1")  # with a reward, no state ends the episode
    assert targets(world, "b", "go") == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("R: go : a : * : * 2", [[2, 2], [2, 2], [2, 2]]),
        ("R: * : * : b : y -1.5", [[0, 0], [0, -1.5], [0, 0]]),
        ("R: * : * : b : y : -1\nR: * : * : c : 0 : 3", [[0, 0], [0, -1], [3, 0]]),
        ("R: go : a : c 1 2", [[0, 0], [0, 0], [1, 2]]),
        ("R: go : a : * 1 2", [[1, 2], [1, 2], [1, 2]]),
        ("R: go : a\n1 2\n3 4\n5 6", [[1, 2], [3, 4], [5, 6]]),
        ("R: go : a : b : x 7\nR: * : * : * : * 1\nR: go : * : * : y 0", [[1, 0], [1, 0], [1, 0]]),
        ("R: stay : a : * : * 2\nR: go : b : * : * 3", [[0, 0], [0, 0], [0, 0]]),
    ],
)
@pytest.mark.parametrize(("values", "sign"), [("reward", 1), ("cost", -1)])
def test_every_form_of_reward(read, lines, expected, values, sign):
    world = read(PLAIN.replace("reward", values) + f"O: * uniform\n{lines}")
    rewards = [reward for *_, reward in world.step("a", "go")]
    assert rewards == (sign * np.ravel(expected)).tolist()


def test_there_is_a_first_observation_only_if_no_action_affects_it(read):
    text = PLAIN + "start: b\nO: go : b 0.25 0.75\n"
    assert read(text).start == [(1, "b", None)]
    assert read(text + "O: stay : b .25 .75").start == [(0.25, "b", "x"), (0.75, "b", "y")]


def test_an_absorbing_state_ends_the_episode_unless_it_pays(read):
    text = PLAIN + "T: * : c 0 0 1\n"
    assert targets(read(text), "a", "go").keys() == {"a", "b", END}
    assert targets(read(text + "R: stay : c : * : * 1"), "a", "go").keys() == {"a", "b", "c"}


def test_keywords_may_be_names(read):
    world = read(
        "states: start T actions: L R observations: O\nT: * identity T: R uniform O: * uniform"
    )
    assert targets(world, "T", "R") == {"start": 0.5, "T": 0.5}


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(" ", "\t").replace(":", " : "),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: text.replace("\n", " # état: T: 1\n\n"),
    ],
)
def test_how_a_file_is_saved_changes_nothing(read, resave):
    text = PLAIN + "T: go : a\n0 0.5 0.5\nR: go : a : b : x 4"
    assert read(resave(text)).step("a", "go") == [(0.5, "b", "x", 4), (0.5, "c", "x", 0)]


INDEX = [st.sampled_from([slice(None), *range(size)]) for size in (2, 3, 3, 2)]


@given(st.lists(st.tuples(st.tuples(*INDEX), st.integers(1, 9)), max_size=12))
def test_later_lines_override_earlier_ones_as_in_a_dense_array(read, writes):
    weights, rewards, text = np.full((2, 3, 3), 1 / 3), np.zeros((2, 3, 3, 2)), ""
    for cell, value in writes:
        weights[cell[:3]] = rewards[cell] = value
        words = ["*" if isinstance(index, slice) else str(index) for index in cell]
        text += f"T: {':'.join(words[:3])} {value}\nR: {':'.join(words)} {value}\n"
    world = read(PLAIN + "O: * uniform\n" + text, normalize=True)
    found = np.array([[world.step(s, a) for s in "abc"] for a in world.actions])
    chances = (weights / weights.sum(axis=2, keepdims=True) / 2).repeat(2, axis=2)
    assert found[..., 0].astype(float) == pytest.approx(chances)
    assert found[..., 3].astype(float).ravel().tolist() == rewards.ravel().tolist()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no 'states:' line"),
        ("episode,step\n0,1", "line 1, column 1: expected a keyword"),
        (PLAIN.replace("observations: x y", ""), "no 'observations:' line"),
        (PLAIN.replace("a b c", "a b a"), "line 3: 'states:' lists 'a' twice"),
        (PLAIN.replace("a b c", "0 1 2"), "names that begin with a letter"),
        (PLAIN.replace("a b c", "a, b, c"), "line 3, column 10"),
        (PLAIN.replace("a b c", "9" * 5000), "past the limit of 200,000"),
        (PLAIN.replace("a b c", "100000").replace("go stay", "6"), "past the limit of 500,000"),
        (PLAIN.replace("reward", "costs"), "line 2: 'values:' takes 'reward' or 'cost'"),
        (PLAIN + "states: 4", "line 8: 'states:' was already given on line 3"),
        (PLAIN + "start: 0.5 0.5", "3 probabilities, and has 2"),
        (PLAIN + "start: 0.5 0.4 0", r"'start' sums to 0.9 \(set on line 8\)"),
        (PLAIN + "start exclude: a b c", "leaves no state"),
        (PLAIN + "T: goo identity", "line 8: .* Did you mean 'go'"),
        (PLAIN + "T: go : 3 uniform", "numbered from 0 to 2"),
        (PLAIN + "T: go\n1 0 0\n0 1 0", "9 probabilities, in 3 rows of 3, and has 6"),
        (PLAIN + "T: go : a 0,5 0,5 0", "line 8, column 12"),
        (PLAIN + "T: go : a 1.5 -0.5 0", "below 0"),
        (PLAIN + "T: go : a 0.5.5 0", "line 8"),
        (PLAIN + "T: go : a identity", "not 'identity'"),
        (PLAIN + "O: go : a reset", "not 'reset'"),
        (PLAIN + "T: go : a :", "line 8: the file ends"),
        (PLAIN + "R: go 1 2 3", "2 to 4 indices"),
        (PLAIN + "R: go : a : a : x 1e999", "too large"),
        (HEAD + "T: * uniform", r"'O: go : a' sums to 0 \(no line sets it\)"),
    ],
    ids=lambda value: value[-25:],
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(langrdp.LangRDPError, match=rf"(?s)world\.POMDP: .*{message}"):
        read(text)


WORDS = (
    "T: O: R: start: start include: exclude: states: actions: values: : : * * 0 1 2 0.5 -1 1e308 "
    "1e-320 a b go x uniform identity reset cost # é ² ٣ \x00 \n"
)


@settings(max_examples=400)
@given(
    st.integers(0, len(PLAIN)) | st.just(len(PLAIN)),
    st.integers(0, 5),
    st.lists(st.sampled_from(WORDS.split(" ")), max_size=9).map(" ".join) | st.text(max_size=20),
    st.booleans(),
)
def test_any_text_gives_a_sound_world_or_our_own_error(read, place, cut, noise, normalize):
    with contextlib.suppress(langrdp.LangRDPError):
        world = read(PLAIN[:place] + noise + PLAIN[place + cut :], normalize=normalize)
        assert sum(p for p, _, _ in world.start) == pytest.approx(1)
        assert len(world.sample(3)) == 3


@pytest.mark.parametrize(
    ("name", "horizon", "best"), [("Cheese", 6, 1.091), ("Minihall", 15, 2.0689)]
)
def test_the_papers_own_files_give_its_optima(shared, name, horizon, best):
    world = read_pomdp(shared / "data" / "pomdp" / f"{name}.POMDP", horizon=horizon)
    assert world.optimal_return() == pytest.approx(best, abs=5e-5)


def test_paint_is_refused_with_its_rows_and_their_lines(shared):
    with pytest.raises(langrdp.LangRDPError) as refusal:
        read_pomdp(shared / "data" / "pomdp" / "paint.POMDP", horizon=5)
    assert str(refusal.value).count("sums to 2") == 3
    assert "'O: paint : TERM' sums to 2 (set on lines 46, 79)" in str(refusal.value)
    assert "normalize=True" in str(refusal.value)


@pytest.mark.filterwarnings("ignore:The log is too small")
def test_every_benchmark_file_loads_samples_and_learns(shared):
    paths = sorted((shared / "data" / "pomdp").iterdir())
    assert paths
    for path in paths:
        world = read_pomdp(path, horizon=5, normalize=path.stem == "paint")
        rdp = langrdp.adact_h(world.sample(500))
        assert rdp.n_episodes == 500
        assert np.isfinite(world.evaluate(langrdp.plan(rdp)))


def test_a_world_from_a_file_pickles(read):
    world = read(PLAIN + "R: go : * : * : * 2")
    assert pickle.loads(pickle.dumps(world)).evaluate() == pytest.approx(3)
