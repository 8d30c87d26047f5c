import json

import pytest

import langrdp
from langrdp.cli.world_options import names_world

COIN = "states: 1 actions: flip observations: heads tails T: * identity O: * uniform R: *:*:*:0 1"


@pytest.fixture(autouse=True)
def in_a_folder_with_a_pomdp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "coin.POMDP").write_text(COIN)


def test_the_log_is_the_librarys(cli):
    result = cli("sample", "tmaze", "--length", 7, "-n", 30, "--seed", 2, "-o", "log.csv")
    assert result == (0, "Wrote 30 episodes of tmaze (210 steps) to log.csv.\n", "")
    expected = langrdp.envs.make("tmaze", length=7).sample(30, seed=2)
    assert list(langrdp.read_episodes("log.csv")) == list(expected)


def test_a_file_comes_with_the_note_on_discounting(cli):
    result = cli("sample", "coin.POMDP", "--horizon", 4, "-o", "log.csv")
    assert result.status == 0
    assert "undiscounted" in result.out


def test_json(cli):
    result = cli("sample", "random_maze", "--world-seed", 1, "-n", 5, "-o", "log.csv", "--json")
    assert json.loads(result.out)["steps"] == 50


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("chese", "Did you mean 'cheese'"),
        ("t-maze", "Did you mean 'tmaze'"),
        ("coin.POMDP", "--horizon"),
        ("coin.POMDP --horizon 3 --length 3", "for built-in worlds"),
        ("gone.POMDP --horizon 3", "Cannot read gone.POMDP"),
        ("cheese --normalize", "for .POMDP files"),
        ("cheese --length 3", "no option 'length'"),
        ("cheese -n 0", "n=0"),
    ],
)
def test_bad_input_writes_nothing(cli, tmp_path, arguments, message):
    result = cli("sample", *arguments.split(), "-o", "log.csv")
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert not (tmp_path / "log.csv").exists()


def test_worlds_are_told_from_logs():
    assert all(map(names_world, ["cheese", "a/b.pomdp", "cheese.95.POMDP"]))
    assert not any(map(names_world, ["cheese.csv", "logs", "a/cheese"]))


def test_the_log_never_replaces_its_world(cli, tmp_path):
    world = tmp_path / "still.POMDP"
    source = "states: 1\nactions: 1\nobservations: 1\nT: * identity\nO: * uniform\n"
    world.write_text(source)
    result = cli("sample", world, "--horizon", 2, "-o", world)
    assert (result.status, "would replace the input" in result.err) == (2, True)
    assert world.read_text() == source
