"""Actions and observations keep their columns, and the columns their names."""

import itertools
import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from langrdp import Episodes, LangRDPError, read_episodes, write_episodes
from langrdp.core.labels import as_tuple, plain, text
from langrdp.episodes.schema import UNKNOWN, Columns

pytestmark = pytest.mark.filterwarnings("error::langrdp.LangRDPWarning")

GRID = pl.DataFrame(
    [
        (i // 3, i % 3, "ns"[i % 2], i % 4, i % 5, ["desk", "a, b"][i % 7 == 0], 0)
        for i in range(300)
    ],
    schema=["episode", "step", "move", "x", "y", "here", "reward"],
    orient="row",
)
ROLES = {"action": "move", "observation": ["y", "x", "here"]}


def names(log):
    return [[column.name for column in side.columns] for side in log.alphabet.schema]


@pytest.mark.parametrize("memory", ["1GiB", 8000])
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_names_last_through_a_file(tmp_path, suffix, memory):
    episodes = read_episodes(GRID, **ROLES)
    write_episodes(episodes, path := tmp_path / f"log.{suffix}")
    for log in episodes, read_episodes(path, memory=memory), read_episodes(path, **ROLES):
        assert names(log) == [["move"], ["y", "x", "here"]]
        assert log.alphabet.observation_names == ("y", "x", "here")
        assert list(map(text, log.alphabet.observations)) == list(
            map(text, episodes.alphabet.observations)
        )
        code = log.alphabet.observation_code({"x": 3, "here": "a, b", "y": 2})
        assert text(log.alphabet.observations[code]) == '(2, 3, "a, b")'


def test_default_names(tmp_path):
    episodes = read_episodes([[None, ("a", (1, (2, 3)), 0)]])
    write_episodes(episodes, tmp_path / "log.csv")
    copy = read_episodes(tmp_path / "log.csv")
    assert copy[0][1].observation == "(1, (2, 3))"
    for log in episodes, copy:
        assert names(log) == [["action"], ["0", "1.0", "1.1"]]
        assert log.alphabet.action_names is log.alphabet.observation_names is None


def test_an_object_has_a_column_for_each_key(tmp_path):
    sights = [{"key": 1, "door": "open"}, {"door": "shut, barred"}]
    rows = [{"episode": 0, "action": "a", "obs": sight, "reward": 0} for sight in sights]
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, rows)))
    episodes = read_episodes(tmp_path / "log.jsonl", observed="after")
    columns = episodes.alphabet.schema.observations
    assert episodes[0][1].observation == ("door=open", "key=1")
    assert [(c.name, c.labels) for c in columns.columns] == [
        ("door", (None, "open", "shut, barred")),
        ("key", (None, "1")),
    ]
    assert columns.encode({"door": "shut, barred", "key": 1}) == [2, 1]
    assert columns.encode({"door": "ajar"}) == [UNKNOWN, 0]
    assert columns.decode([2, 1]) == ('door="shut, barred"', "key=1")


PARTS = st.text('a1,() "=\\', min_size=1, max_size=4) | st.integers(0, 2) | st.booleans()
VALUES = st.recursive(
    PARTS,
    lambda part: st.tuples(part, part) | st.dictionaries(st.sampled_from("xy"), part, min_size=1),
    max_leaves=4,
)


@given(st.lists(VALUES, min_size=1, max_size=4), st.booleans())
def test_any_labels_come_back_from_their_codes(values, as_text):
    labels = [text(value) if as_text else plain(value) for value in values]
    columns = Columns.of(labels, "observation")
    for label, codes in zip(labels, columns.codes.tolist(), strict=True):
        assert columns.encode(label) == codes
        assert text(columns.decode(codes)) == text(label)


@pytest.mark.parametrize("label", ["(a,b)", "(a) or (b)", "(" * 5000 + ")" * 5000, '("a)'])
def test_other_text_in_brackets_is_one_label(label):
    assert as_tuple(label) is None


def test_limits_apply_to_each_column():
    bits = np.random.default_rng(0).integers(0, 2, (4000, 24))
    frame = pl.DataFrame(bits).with_columns(episode=np.arange(4000) // 10, action=0, reward=0)
    options = {"observation": frame.columns[:24], "observed": "after", "step": None}
    episodes = read_episodes(frame, max_labels=2, **options)
    assert [step.observation for trace in episodes for step in trace[1:]] == list(map(tuple, bits))
    assert len(Episodes.from_arrays([[0] * 3999], bits[None], [[0] * 3999])[0]) == 4000
    with pytest.raises(LangRDPError, match="'column_3' looks like a time"):
        read_episodes(frame.with_columns(column_3=np.arange(4000) / 7), **options)


def test_too_many_combinations(monkeypatch):
    monkeypatch.setattr("langrdp.episodes.discreteness.MAX_COMBINATIONS", 30)
    with pytest.raises(LangRDPError, match=r"40 different combinations.*--max-labels 40"):
        read_episodes(GRID, **ROLES)


def test_a_label_is_looked_up_as_it_was_read():
    alphabet = read_episodes([[None, ("Connect ", np.array([4]), 0)]]).alphabet
    assert alphabet.action_code("Connect ") == alphabet.action_code("Connect") == 0
    assert alphabet.observation_code(4) == alphabet.observation_code([4]) == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("source", ["gymnasium", "minari", "json", "columns"])
def test_a_dict_matches_itself_from_any_source(source, tmp_path, monkeypatch):
    minari, gymnasium = pytest.importorskip("minari"), pytest.importorskip("gymnasium")
    from langrdp.gym import collect
    from langrdp.gym.spaces import action_of, label_of

    two, Dict = gymnasium.spaces.Discrete(2), gymnasium.spaces.Dict

    class Env(gymnasium.Env):
        observation_space, action_space = two, Dict(move=two, gun=Dict(fire=two, aim=two))

        def reset(self, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, worth(action), True, False, {}

    def worth(action):
        return float(4 * action["move"] + 2 * action["gun"]["fire"] + action["gun"]["aim"])

    def nested(move, fire, aim):
        return {"move": move, "gun": {"fire": fire, "aim": aim}}

    triples = list(itertools.product([0, 1], repeat=3))
    if source == "gymnasium":
        log = collect(Env(), 100)
    elif source == "minari":
        monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
        buffers = [
            minari.data_collector.EpisodeBuffer(
                observations=np.zeros(2, int),
                actions=nested(*np.array(triple)[:, None]),
                rewards=[worth(nested(*triple))],
                terminations=[True],
                truncations=[False],
            )
            for triple in triples
        ]
        spaces = {"observation_space": two, "action_space": Env.action_space}
        log = read_episodes(minari.create_dataset_from_buffers("own-v0", buffers, **spaces))
    elif source == "json":
        log = read_episodes([[0, (nested(*t), 0, worth(nested(*t)))] for t in triples])
    else:
        header = ["move", "gun.fire", "gun.aim"]
        frame = pl.DataFrame(triples, schema=header, orient="row").with_row_index("episode")
        frame = frame.with_columns(reward="episode", obs=0)
        log = read_episodes(frame, action=header[::-1], step=None)
    alphabet, space = log.alphabet, Env.action_space
    for _, (label, _, reward) in log:
        action = action_of(space, label, alphabet.schema.actions)
        assert worth(action) == reward
        for form in action, label_of(space, action):
            assert alphabet.actions[alphabet.action_code(form)] == label


def test_another_log_is_matched_by_names():
    ours = read_episodes(GRID, **ROLES).alphabet
    theirs = read_episodes(GRID, action="move", observation=["x", "here", "y"]).alphabet
    for label, code in zip(theirs.observations, ours.codes_of(theirs)[1], strict=True):
        assert ours.observations[code] == (label and (label[2], label[0], label[1]))


def test_the_reward_may_be_an_observation_too():
    episodes = read_episodes(GRID.with_columns(reward="x"), action="move", observation="reward")
    assert episodes[0][3] == ("n", 2, 2)
