import json
import re
from xml.etree import ElementTree

import numpy as np
import pygraphviz
import pytest

import langrdp
from langrdp.export.graphs import BLUE
from tests.export.models import HOSTILE, echo, minihall, saved, tmaze

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def graph_of(tmp_path):
    def parse(rdp, **options):
        langrdp.draw(rdp, tmp_path / "model.dot", **options)
        return pygraphviz.AGraph(str(tmp_path / "model.dot"))

    return parse


def lines(label):
    return re.findall(r"<font[^>]*>(.*?)</font>", label)


def reachable(graph):
    found = ["0"]
    for node in found:
        found += [after for after in graph.successors(node) if after not in found]
    return set(found)


def test_parallel_steps_merge_into_one_edge(graph_of):
    rdp = tmaze()
    graph = graph_of(rdp)
    pairs = set(zip(rdp.mdp.source.tolist(), rdp.mdp.target.tolist(), strict=True))
    assert sorted((int(a), int(b)) for a, b in graph.edges()) == sorted(pairs)
    state = rdp.start("cue_north")
    edge = graph.get_edge(state, rdp.step(state, "east", "wall0"))
    chances = [f"{seen} {p:.0%}" for (seen, _), p in rdp.predict(state, "east").items()]
    assert lines(edge.attr["label"]) == [f"east → {' | '.join(chances)}"]


def test_a_guard_names_only_moves_that_take_its_edge(graph_of):
    rdp = minihall()
    graph, checked = graph_of(rdp), 0
    for edge in graph.edges():
        for line in lines(edge.attr["label"]):
            if "→" in line:
                acted, seen = (side.split(" | ") for side in line.split(" → "))
                for action in rdp.alphabet.actions if acted == ["any"] else acted:
                    for observation in set(seen) - {"…"}:
                        move = action, observation.split()[0]
                        assert rdp.follow(int(edge[0]), *move) == (int(edge[1]), True)
                        checked += 1
    assert checked > 30


def test_width_grows_with_traffic(graph_of):
    rdp = minihall()
    graph = graph_of(rdp)
    drawn = [edge for edge in graph.edges() if edge.attr["style"] != "dashed"]
    source, target, times = rdp.mdp.source, rdp.mdp.target, rdp.mdp.count
    traffic = [times[(source == int(a)) & (target == int(b))].sum() for a, b in drawn]
    widths = np.array([float(edge.attr["penwidth"]) for edge in drawn])[np.argsort(traffic)]
    assert (np.diff(widths) >= 0).all()
    assert widths[-1] > 2 * widths[0]


def test_only_what_the_policy_does_is_blue(graph_of):
    rdp = tmaze()
    dot = graph_of(rdp, policy=langrdp.plan(rdp)).to_string()
    blue = re.findall(f'<font color="{BLUE}">(.*?)</font>', dot)
    assert {line for line in blue if "end" in line} == {"north → end (+4)", "south → end (+4)"}
    assert "north → end (-1)" in dot
    assert BLUE not in graph_of(rdp).to_string()


def test_a_big_model_shows_a_connected_part_and_says_what_is_left_out(graph_of):
    rdp = minihall()
    graph = graph_of(rdp, policy=langrdp.plan(rdp), max_states=12)
    assert len(reachable(graph)) == len(graph) == 12
    folded = sum(int(n) - 1 for n in re.findall(r">(\d+) steps<", graph.to_string()))
    caption = " ".join(lines(graph.graph_attr["label"]))
    assert f"Left out: {rdp.n_states - 12 - folded} states" in caption


def test_a_long_corridor_folds_so_that_its_end_is_seen(graph_of):
    dot = graph_of(tmaze(40)).to_string()
    assert dot.count(">39 steps<") == 2
    assert "north → end (+4)" in dot


def test_a_machine_keeps_its_names_and_its_sink_is_folded(tmp_path, graph_of):
    """A lock of four digits, which one wrong digit jams for good."""
    alarm = "the alarm goes off and the lock stays shut for good"
    arrows = [
        f'q{q} -> {f"q{q + 1}" if digit == q else "jam"} [label="{digit}/{alarm * (digit != q)}"]'
        for q in range(4)
        for digit in range(4)
    ]
    arrows += [f'{q} -> {q} [label="{digit}/{q}"]' for q in ("q4", "jam") for digit in range(4)]
    (tmp_path / "lock.dot").write_text(f"digraph {{ __start0 -> q0; {'; '.join(arrows)} }}")
    langrdp.load(tmp_path / "lock.dot").save(tmp_path / "lock.json")
    graph = graph_of(rdp := langrdp.load(tmp_path / "lock.json"))
    boxes = {lines(node.attr["label"])[0]: node for node in graph.nodes()}
    assert boxes.keys() == {"start", "q0", "q1", "q2", "q3", "q4", "jam"}
    assert len(graph.predecessors(boxes["jam"])) == 1
    assert sum("else → jam" in lines(box.attr["label"]) for box in boxes.values()) == 3
    widest = max(float(edge.attr["penwidth"]) for edge in graph.edges())
    assert float(graph.get_edge(boxes["q3"], boxes["q4"]).attr["penwidth"]) == widest
    assert f'…" is "{alarm}"' in graph.graph_attr["label"]
    assert "(q0)" in langrdp.explain(rdp, states=[rdp.start()])[0].title


def test_a_process_shows_its_main_path_and_says_what_is_rare(graph_of):
    rng = np.random.default_rng(0)
    cases = [["open", "check", "pay", "close"] for _ in range(3000)]
    for case in cases[:300]:
        case.insert(rng.integers(1, 4), f"detour{rng.integers(10)}")
    rdp = langrdp.learn(langrdp.read_sequences(cases), effort=0.1)
    graph = graph_of(rdp)
    main = [lines(node.attr["label"]) for node in graph.nodes() if node.attr["group"] == "main"]
    assert [box[1] for box in main[2:]] == [f"after {each}" for each in cases[-1]]
    assert len(graph.edges()) <= 25


def test_a_state_is_named_by_what_it_remembers(graph_of):
    graph = graph_of(tmaze())
    boxes = {" ".join(lines(node.attr["label"])[1:]) for node in graph.nodes()}
    assert {"at junction, from cue_north", "at junction, from cue_south"} <= boxes


def test_labels_stay_text(tmp_path, graph_of):
    rdp = echo()
    langrdp.draw(rdp, tmp_path / "model.svg", policy=langrdp.plan(rdp))
    root = ElementTree.parse(tmp_path / "model.svg").getroot()
    tags = {element.tag.removeprefix(SVG) for element in root.iter()}
    assert tags <= {"svg", "g", "title", "path", "polygon", "text"}
    texts = [element.text for element in root.iter(f"{SVG}text")]
    for label in HOSTILE:
        assert any(text.startswith(json.dumps(label, ensure_ascii=False)[:27]) for text in texts)
    assert len(graph_of(rdp)) == rdp.n_states


def test_models_and_policies_draw_themselves_in_a_notebook():
    for value, is_blue in (tmaze(), False), (langrdp.plan(tmaze()), True):
        svg = value._repr_svg_()
        assert ElementTree.fromstring(svg).tag == f"{SVG}svg"
        assert (BLUE in svg) == is_blue


@pytest.mark.parametrize(
    ("name", "start"),
    [("m.svg", b"<?xml"), ("m.PNG", b"\x89PNG"), ("m.pdf", b"%PDF"), ("m.dot", b"digraph")],
)
def test_the_command_draws_with_no_graphviz_on_the_path(cli, tmp_path, monkeypatch, name, start):
    monkeypatch.setenv("PATH", "")
    assert cli("export", saved(tmaze(), tmp_path), tmp_path / name).status == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def test_the_policy_is_on_for_pictures_and_off_for_prism(cli, tmp_path):
    def exported(name, *flags):
        assert cli("export", saved(tmaze(), tmp_path), tmp_path / name, *flags).status == 0
        return (tmp_path / name).read_text(encoding="utf-8")

    assert BLUE in exported("m.dot")
    assert BLUE not in exported("m.dot", "--no-policy")
    assert "mdp" in exported("m.prism").split()
    assert "dtmc" in exported("m.prism", "--policy", "--horizon", 3).split()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["m.gif"], ".svg, .pdf, .png, .dot or .prism"),
        (["nowhere/m.svg"], "Cannot write"),
        (["m.svg", "--max-states", 1], "at least 2"),
        (["m.prism", "--max-states", 5], "for pictures"),
    ],
)
def test_bad_input_gets_one_message(cli, tmp_path, monkeypatch, arguments, words):
    monkeypatch.chdir(tmp_path)
    result = cli("export", saved(tmaze(), tmp_path), *arguments)
    assert (result.status, words in result.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def test_another_models_policy_is_refused(tmp_path):
    with pytest.raises(langrdp.LangRDPError, match="this model's own"):
        langrdp.draw(tmaze(), tmp_path / "m.svg", policy=langrdp.plan(echo()))


def test_a_machines_undrawn_arrows_are_named_in_their_boxes(graph_of, tmp_path):
    arrows = [
        f'q{i} -> q{target} [label="{action} / {action} from {i}"];'
        for i in range(25)
        for action, target in [("on", (i + 1) % 25), ("home", 0)]
    ]
    (tmp_path / "ring.dot").write_text(f"digraph {{ __start0 -> q0; {' '.join(arrows)} }}")
    graph = graph_of(langrdp.load(tmp_path / "ring.dot"))
    boxes = {lines(node.attr["label"])[0]: node for node in graph.nodes()}
    told = [name for name, node in boxes.items() if "home → q0" in node.attr["label"]]
    drawn = [name for name, node in boxes.items() if graph.has_edge(node, boxes["q0"])]
    assert told and not {*told} & {*drawn}
    assert {*told, *drawn} >= {f"q{i}" for i in range(1, 24)}


def test_a_choosers_states_that_differ_only_in_the_stimulus_share_a_box(graph_of):
    rng, rows, swapped = np.random.default_rng(0), [], False
    for subject, trial in np.ndindex(40, 60):
        swapped = trial > 0 and swapped != (rows[-1]["reward"] == 0)
        tone, paid = rng.integers(2), int(rng.random() < 0.7)
        key = "fj"[tone ^ swapped ^ (rng.random() < 0.05)]
        seen = ("high", "low")[tone]
        rows.append({"episode": subject, "observation": seen, "action": key, "reward": paid})
    log = langrdp.read_episodes(rows, observed="before")
    graph = graph_of(langrdp.learn(log, of="actions", max_states=5))
    rules = [[line[:20].strip(":") for line in lines(n.attr["label"])[1:]] for n in graph.nodes()]
    assert sorted(rules) == [
        [],
        ["sees high, chooses f", "sees low, chooses j"],
        ["sees high, chooses j", "sees low, chooses f"],
    ]
    labels = {
        x for a, b in graph.edges() if a != b for x in lines(graph.get_edge(a, b).attr["label"])
    }
    assert labels == {"reward 0"}
