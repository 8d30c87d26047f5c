"""The logged chance of each action stays with its step."""

import pytest

import langrdp
from langrdp.core.errors import LogError

CLEAN = """episode,step,action,observation,reward,p
1,2,b,y,0,1
0,0,,x,,
1,1,a,y,1,0.25
1,0,,x,,
0,1,a,x,0,0.5
"""


def read(tmp_path, text, **options):
    (tmp_path / "log.csv").write_text(text)
    return langrdp.read_episodes(tmp_path / "log.csv", **{"propensity": "p", **options})


def by_episode(log):
    return sorted(log[i : i + 1].propensities.tolist() for i in range(len(log)))


@pytest.mark.parametrize(
    "text",
    [CLEAN, CLEAN.replace(",", ";").replace(".", ","), "A title\n\n" + CLEAN.replace(",p", ", P ")],
)
def test_they_follow_their_rows(tmp_path, text):
    assert by_episode(read(tmp_path, text)) == [[0.25, 1], [0.5]]


def test_they_are_written_and_joined(tmp_path):
    log = read(tmp_path, CLEAN)
    langrdp.write_episodes(log, tmp_path / "again.csv")
    again = langrdp.read_episodes(tmp_path / "again.csv", propensity="propensity")
    assert by_episode(again + log) == [[0.25, 1], [0.25, 1], [0.5], [0.5]]
    assert (log + read(tmp_path, CLEAN, propensity=None)).propensities is None


@pytest.mark.parametrize("cell", ["0", "25", "-1.39", "", "NA", "25%"])
def test_what_is_no_chance_is_refused_with_its_line(tmp_path, cell):
    with pytest.raises(LogError, match="line 4: 'p' is"):
        read(tmp_path, CLEAN.replace("0.25", cell))
