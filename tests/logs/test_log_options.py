import inspect

import pytest
import typer
from typer.testing import CliRunner

from langrdp import LangRDPError, read_episodes, read_sequences
from langrdp.cli.log_options import FLAGS, LogArgument, reads_log
from langrdp.logs.summary import describe

app = typer.Typer()


@app.command()
@reads_log
def show(log: LogArgument, lines: int = 99) -> None:
    print(*describe(log.read())[:lines], sep="\n")


@pytest.fixture
def run(tmp_path):
    (tmp_path / "log.csv").write_text(
        "id,game,arm,move,heat,pay\nann,1,x,,3,\nann,1,x,up,25,1.5\nann,1,x,\x1b[2J,4,\n"
        "ann,2,y,,3,\nann,2,y,up,3,0\nbob,1,z,up,3,7\n"
    )
    columns = "--episode id,game --step none --action move --observation heat --reward pay"

    def run(flags):
        arguments = [str(tmp_path / "log.csv"), *columns.split(), *flags.split()]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


def test_the_summary_shows_the_first_steps_as_understood(run):
    assert run("--where arm=x --where arm=y --bins heat=10 --blank-reward 0").splitlines() == [
        "Read 2 episodes of up to 2 steps (3 in all; 2 ended by themselves).",
        '  actions       "\\u001b[2J", up',
        "  observations  <10, >=10",
        "  rewards       0, 1.5",
        "The first episode begins by seeing <10, then:",
        "  does up, earns 1.5, then sees >=10",
        '  does "\\u001b[2J", earns 0, then sees <10',
    ]


def test_a_command_keeps_its_own_options(run):
    assert run("--where id=bob --lines 1") == "Read 1 episode of 1 step (1 in all).\n"


@pytest.mark.parametrize("flags", ["--where arm", "--bins heat=cold"])
def test_malformed_flags(run, flags):
    with pytest.raises(LangRDPError, match=flags.split()[0]):
        run(flags)


def test_every_option_has_a_flag():
    options = {
        *inspect.signature(read_episodes).parameters,
        *inspect.signature(read_sequences).parameters,
    }
    assert set(FLAGS) - {"cluster", "sequences"} == options - {"source", "client", "progress"}


def test_sequences(tmp_path):
    (tmp_path / "words").write_text("a/0 b/1\n\nb/0\n")

    def run(flags):
        arguments = [str(tmp_path / "words"), *flags.split()]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    assert "Read 3 episodes of up to 2 steps (3 in all; 3 ended" in run("--sequences")
    assert "  sees a/0\n  sees b/1" in run("--sequences --no-pairs")
    with pytest.raises(LangRDPError, match="--pairs needs --sequences"):
        run("--pairs")
    with pytest.raises(LangRDPError, match="--reward does not apply"):
        run("--sequences --reward pay")


def test_a_repeated_column_flag_adds_a_column(run):
    summary = run("--where id=bob --observation arm")
    assert "then sees (3, z)" in summary
    assert "in columns  heat, arm" in summary
