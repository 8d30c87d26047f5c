"""What a log keeps of who its episodes are: keys, groups and ranks; and logs made of logs."""

from datetime import date

import numpy as np
import polars as pl
import pytest

from langrdp import Episodes, LangRDPError, read_episodes, write_episodes
from langrdp.counting.threads import open_shards
from tests.logs.samples import HEADER, TRACES, contents, default_rows, expected, make_traces

pytestmark = pytest.mark.filterwarnings("error::langrdp.LangRDPWarning")

MANY = make_traces(1500)
DEFAULT = pl.DataFrame(default_rows(), schema=HEADER, orient="row")
LARGE = pl.DataFrame(default_rows(MANY), schema=HEADER, orient="row")
NAMED = pl.format("run {}", "episode")


def by_key(log, field):
    def pairs(shard):
        episodes = shard.load()
        return list(zip(episodes.keys.tolist(), getattr(episodes, field).tolist(), strict=True))

    with open_shards(log) as shards:
        return dict(shards.ask(pairs))


@pytest.mark.parametrize(
    "subject", [pl.col("episode") % 7, pl.format("s{}", pl.col("episode") % 7)]
)
def test_groups(tmp_path, subject):
    frame = LARGE.with_columns(subject=subject)
    assert read_episodes(frame).groups is None
    episodes = read_episodes(frame, group="subject")
    assert len(set(episodes.groups)) == 7
    assert (episodes.groups[7:] == episodes.groups[:-7]).all()
    write_episodes(episodes, tmp_path / "log.csv")
    for log in (
        read_episodes(frame.reverse(), group="subject", memory="40kB"),
        read_episodes(tmp_path / "log.csv", group="group"),
    ):
        assert by_key(log, "groups") == by_key(episodes, "groups")


def test_an_episode_in_two_groups_is_refused():
    with pytest.raises(LangRDPError, match=r"row 2: episode 0 is in two groups.*row 1.*--episode"):
        read_episodes(DEFAULT.with_columns(half=pl.col("step") // 2), group="half")


def test_the_key_frame_has_what_the_log_had():
    day = pl.date(2024, 1, pl.col("episode") % 4 + 1)
    frame = DEFAULT.with_columns(mouse=pl.format("m{}", pl.col("episode") // 4), day=day, cage=0)
    episodes = read_episodes(frame, episode=["mouse", "day"], group="cage")
    assert episodes.key_frame().equals(frame.filter(step=0).select("mouse", "day", "cage"))
    assert episodes[5:6].key_frame().rows() == [("m1", date(2024, 1, 2), 0)]
    shifted = read_episodes(DEFAULT.with_columns(pl.col("episode") + 5))
    assert shifted.key_frame().to_dict(as_series=False) == {"episode": list(range(5, 17))}
    bare = Episodes.from_arrays([[0], [0]], [[0, 0], [0, 0]], [[0], [0]])
    assert bare.key_frame().to_dict(as_series=False) == {"episode": [0, 1]}


@pytest.mark.parametrize(
    "columns",
    [
        {"episode": pl.col("episode") ** 2 - 50},
        {"episode": NAMED},
        {
            "episode": pl.format("id {}", pl.col("episode").hash()),
            "step": pl.from_epoch(1_700_000_000 + 100 * pl.col("episode") + pl.col("step")),
        },
    ],
    ids=["numbers", "names", "dates"],
)
def test_ranks_follow_the_natural_order_whatever_that_of_the_rows(columns):
    frame = LARGE.with_columns(**columns)
    episodes = read_episodes(frame)
    assert (np.diff(episodes.ranks) >= 0).all()
    assert episodes.ranks == pytest.approx(np.arange(1500) / 1500, abs=0.03)
    backwards = read_episodes(frame.reverse(), memory="40kB")
    assert by_key(backwards, "ranks") == by_key(episodes, "ranks")


@pytest.mark.parametrize(
    "frame",
    [LARGE, LARGE.reverse(), LARGE.with_columns(episode=NAMED).reverse()],
    ids=["in order", "backwards", "named"],
)
def test_a_log_in_files_is_indexed_like_any_other(frame):
    small, large = read_episodes(frame), read_episodes(frame, memory="40kB")
    assert not isinstance(large, Episodes)
    assert list(large) == list(small) == list(read_episodes(frame, memory="500kB"))
    assert [large[i] for i in (0, 700, -1)] == [small[i] for i in (0, 700, -1)]
    assert list(large[900:100:-7]) == list(small)[900:100:-7]
    with pytest.raises(IndexError):
        large[1500]


def test_a_slice_is_a_log_of_its_own():
    traces = [["o", ("a", "x", 1)], ["o", ("b", "y", 2), ("b", "y", 2)], ["p"]]
    part = read_episodes(traces)[::2]
    assert list(part) == traces[::2]
    assert (part.alphabet.actions, part.alphabet.rewards, part.horizon) == (("a",), (1,), 2)
    assert part.ended.all()
    with pytest.raises(LangRDPError, match="holds none"):
        part[5:]


def test_the_parts_of_a_log_add_up_to_it():
    episodes = read_episodes(TRACES)
    assert contents(episodes[:2] + episodes[2:]) == expected()
    rewards = np.random.default_rng(0).normal(size=(100, 2))
    binned = Episodes.from_arrays(np.ones((100, 2)), np.ones((100, 3)), rewards)
    assert contents(binned[:10] + binned[10:]) == contents(binned)


def test_logs_that_each_number_their_episodes_add_up():
    more = make_traces(5, seed=1, actions=["jump"])
    both = read_episodes(TRACES) + read_episodes(more)
    assert contents(both) == expected(TRACES + more)
    assert both.ranks == pytest.approx(np.arange(17) / 17)


def test_added_logs_match_columns_by_name_and_share_groups():
    frame = pl.DataFrame({"episode": [0, 1], "x": 1, "y": 2, "z": 3, "who": ["ann", "bob"]})
    options = {"observation": None, "reward": None, "step": None, "group": "who"}
    xy, yx, xz = (
        read_episodes(frame, action=list(names), **options) for names in ("xy", "yx", "xz")
    )
    assert (xy + yx).alphabet.actions == ((1, 2),)
    assert (xy + yx).groups.tolist() == xy.groups.tolist() * 2
    with pytest.raises(LangRDPError, match="One log has the columns"):
        xy + xz
