import pytest

import langrdp
from langrdp.core.errors import ArgumentError, LimitError, ModelError

pytestmark = pytest.mark.filterwarnings("error::langrdp.LangRDPWarning")

START = "__start0 [shape=none]; __start0 -> s0;"
TABLE = '<<table border="0"><tr><td>{}</td><td>/</td><td>{}</td></tr></table>>'


@pytest.fixture
def load(tmp_path):
    def loaded(body, start=START):
        (path := tmp_path / "machine.dot").write_text(f"digraph g {{ {start} {body} }}", "utf-8")
        return langrdp.load(path)

    return loaded


def outputs(rdp, inputs):
    state, seen = rdp.start(), []
    for word in inputs:
        ((observation, _),) = rdp.predict(state, word)
        state = rdp.step(state, word, observation)
        seen.append(observation)
    return seen


@pytest.mark.parametrize(
    ("body", "inputs", "expected"),
    [
        ('s0 -> s1 [label="a / b c"]; s1 -> s0 [label="a / é"]', "aaa", ["b c", "é", "b c"]),
        ('s0 -> s1 [label="a/x/y"]; s1 -> s0 [label="a/x / y"]', "aa", ["x/y", "x / y"]),
        (
            's0 -> s1 [label="GET /a / 200"]; s1 -> s1 [label="GET /a /"]',
            ["GET /a"] * 2,
            [200, None],
        ),
        ('s0 -> s0 [label="a/<b>"]', "a", ["<b>"]),
        ("s0 -> s0 [label=<<b>a</b> / x>]", "a", ["x"]),
        ('s0 -> s0 [label="a/code:404"]', "a", ["code:404"]),
        (r's0 -> s0 [label="a/x\nb/y"]', "ab", ["x", "y"]),
        ("s0 -> s0 [label=<a | b<br />x / y &amp; z>]", "ab", ["x / y & z"] * 2),
        (f"s0 -> s0 [label={TABLE.format('a', 'x/y')}]", "a", ["x/y"]),
        (
            's0 [label="{ s0 | x }"]; s1 [label="s1|y|z"]; s0 -> s1 -> s0 [label=a]',
            "aa",
            ["y|z", "x"],
        ),
        ('s0 [label="s0 / x"]; s1 [label="s1 / y"]; s0 -> s1 -> s0 [label=a]', "aa", ["y", "x"]),
        ("s1 [shape=doublecircle]; s0 -> s1 [label=a]; s1 -> s0 [label=b]", "abba", [1, 0, 0, 0]),
        ('s1 [peripheries=2]; s0 -> s1 [label="a, b"]; s1 -> s1 [label=a]', "bab", [1, 1, 0]),
        ('s1 [peripheries=2]; s0 -> s1 -> s0 [label="a,b"]', "ab", [1, 0]),
        ('kind=dfa; s0 [shape=doublecircle]; s0 -> s0 [label="a/b"]', ["a/b"], [True]),
        (r's0 -> s0 [label="a / C:\\new"]', "a", [r"C:\new"]),
        ('s0 -> s0 [label="a / <b>x</b>"]; /* <b> " */', "a", ["<b>x</b>"]),
        ('s0 [label="0 / SYN|{A}"]; s0 -> s0 [label=a]', "a", ["SYN|{A}"]),
        ("s1 [shape=doubleoctagon]; s0 -> s1 -> s0 [label=a]", "aa", [1, 0]),
        ('s0 -> s0 [label="a/x, b/y"]', "ab", ["x", "y"]),
        ('s0 -> s0 [label="a, b / x, y"]', "ab", ["x, y"] * 2),
        ("s0 [label=dry]; s0 -> s0 [label=1.0]", ["none"], ["dry"]),
    ],
)
def test_each_dialect_is_read(load, body, inputs, expected):
    assert outputs(load(body), inputs) == expected


@pytest.mark.parametrize(
    "start", ["i [shape=point]; i -> s1;", '"" -> s1;', "i [style=invisible]; i -> s1 [label=go];"]
)
def test_any_unseen_node_may_point_at_the_start(load, start):
    rdp = load('s0 -> s1 [label="a/x"]; s1 -> s0 [label="a/y"]', start)
    assert outputs(rdp, "aa") == ["y", "x"]


def test_flexfringes_counts_say_which_states_accept(tmp_path):
    (path := tmp_path / "final.dot").write_text("""digraph DFA { I -> 0;
        0 [label="0 #9 fin: 0:4 , \n path: 1:5 , "]; 1 [label="1 #5 fin: 1:5 , \n path: "];
        0 -> 1 [label="go\n5 "]; 1 -> 0 [label="go "]; }""")
    assert outputs(langrdp.load(path), ["go", "go"]) == [True, False]


def test_automata_libs_letters_are_joined_by_commas(load):
    body = """s0 [shape=doublecircle]; s0 -> s1 -> s0 [label="a,b"];
        s0 -> s0 [label=c]; s1 -> s1 [label=c];"""
    rdp = load(body, '"1f0e" [label="", shape=point]; "1f0e" -> s0;')
    assert outputs(rdp, "acb") == [False, False, True]


def test_spots_edges_are_formulas(load):
    with pytest.raises(ModelError, match="formula"):
        load("s0 [peripheries=2]; s0 -> s0 [label=<1>]", "I [style=invis, width=0]; I -> s0;")


def test_an_mdp_whose_outputs_hide_its_state_is_read_by_its_beliefs(load):
    rdp = load("""s0 [label=x]; s1 [label=y]; s2 [label=y]; s3 [label=z];
        s0 -> s1 [label="a:0.25"]; s0 -> s2 [label="a:0.75"]; s1 -> s0 [label="a:1.0"];
        s2 -> s0 [label="a:0.2"]; s2 -> s3 [label="a:0.8"]; s3 -> s3 [label="a:1"]""")
    after = rdp.step(rdp.start("x"), "a", "y")
    assert rdp.predict(after, "a") == pytest.approx({("x", 0): 0.4, ("z", 0): 0.6})


def test_endless_beliefs_are_refused_and_can_be_checked_to_a_horizon(
    load, tmp_path, monkeypatch, cli
):
    monkeypatch.setattr("langrdp.machines.beliefs.MAX_WORK", 2000)
    rows = [
        (0, 0, "x", 0.5),
        (0, 1, "x", 0.2),
        (0, 1, "y", 0.3),
        (1, 0, "y", 0.6),
        (1, 1, "x", 0.3),
        (1, 1, "y", 0.1),
    ]
    with pytest.raises(LimitError, match="still a world"):
        load("".join(f's{p} -> s{q} [label="a/{o}:{chance}"];' for p, q, o, chance in rows))
    result = cli("verify", tmp_path / "machine.dot", 'never([A "y"/R])', "--horizon", 2)
    assert result.status == 1 and f"probability {0.5 * 0.7 + 0.2 * 0.3:.2f}." in result.out


def test_missing_transitions_are_pointed_out_and_not_offered(load):
    with pytest.warns(langrdp.LangRDPWarning, match='lacks 4 .* "b" in state s0'):
        rdp = load('s0 -> s1 [label="a/x"]; s1 -> s2 [label="b/y"]')
    assert langrdp.verify(rdp, '["a" "x"/R] ["b" "y"/R]').holds
    assert [len(trace) for trace in langrdp.envs.make(rdp).sample(3)] == [3, 3, 3]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('s0 -> [label="a/x"]', "syntax error in line 1"),
        ("s0", "No transition"),
        ('__start0 -> s1; s0 -> s1 [label="a/x"]', "marks 2"),
        ('s0 -> s0 [label="a/x"]; s0 -> s0 [label="a/y"]', "second transition"),
        ('s0 -> s0 [label="a/x"]; s0 -> s0 [label="b"]', r'\("b"\) has no /output'),
        ('s0 -> s0 [label="a:0.5"]', "sum to 0.5"),
        ('s0 -> s0 [label="a/led:1"]', "may or may not end in probabilities"),
        ('s0 [shape=doublecircle]; s0 -> s0 [label="a/b"]', "kind=mealy"),
        ("s0 [shape=doublecircle]; s0 -> s0", "no input"),
        ("kind=nfa; s0 -> s0", "the kinds are"),
        ('s0 [shape=doublecircle]; s0 -> s0 [label="a & !b"]', "formula"),
        ('s0 [shape=doublecircle]; s0 -> s0 [label="a,&epsilon;"]', "empty move"),
        (
            's0 [shape=doublecircle]; s0 -> s0 [label="a,b"]; s0 -> s0 [label=c]',
            "one input or several",
        ),
    ],
)
def test_what_is_unclear_is_refused(load, body, cause, capfd):
    with pytest.raises(ModelError, match=cause):
        load(body)
    assert capfd.readouterr().err == ""


def test_a_picture_is_not_taken_for_the_model(load, tmp_path):
    langrdp.draw(load('s0 -> s0 [label="a/x"]'), tmp_path / "picture.dot")
    with pytest.raises(ModelError, match="is a picture"):
        langrdp.load(tmp_path / "picture.dot")


def test_a_label_that_aalpy_would_misread_is_not_written(load, tmp_path):
    rdp = load('s0 -> s0 [label="GET /a / 200"]')
    with pytest.raises(ArgumentError, match="it has '/'"):
        langrdp.write_automaton(rdp, tmp_path / "out.dot")
    assert langrdp.to_aalpy(rdp).step("GET /a") == 200
    with pytest.raises(ArgumentError, match="plain number"):
        langrdp.write_automaton(load('s0 -> s0 [label="01/x"]'), tmp_path / "out.dot")
