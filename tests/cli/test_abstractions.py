import json
import re
import shutil
from pathlib import Path

import networkx as nx
import pytest

from agentsearch_gym.agents.abstraction import build_hierarchy


def test_it_prints_the_tables_and_writes_the_report(cli, tmp_path):
    variants = ["-v", "CA(n)", "-v", "la(3,i)", "-v", "STAR(2)"]
    status, out, err = cli("abstractions", "dungeon-96", *variants, "-j", 0, "--out", tmp_path)
    assert status == 0
    row = next(line.split() for line in out.splitlines() if line.startswith("CA(n)"))
    assert row[1:3] == [f"{build_hierarchy('dungeon-96').n:.2f}", "3.71"]
    assert "not the paper's set" in " ".join(out.split())
    assert str(tmp_path / "report.html") in err
    kinds = [f"{kind}_{name}" for kind in ("prediction", "expansions", "suboptimality") for name in ("pra", "simple")]
    figures = {file.stem for file in tmp_path.glob("figures/*.png")}
    assert figures == {"size_against_diameter", "levels", "query", *kinds}


def test_json_has_null_for_what_a_tiny_map_leaves_undefined(cli, tmp_path):
    tiny = tmp_path / "tiny.map"
    tiny.write_text("type octile\nheight 1\nwidth 2\nmap\n..\n")
    status, out, _ = cli("abstractions", tiny, "-v", "SA(2)", "-j", 0, "--out", tmp_path / "out", "--json")
    found = json.loads(out)
    assert status == 0
    assert [found["variants"][0][key] for key in ("n", "d", "d_E", "pra_suboptimality")] == [2, 1, None, 0]
    assert [each["r"] for each in found["correlations"]] == [None] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-v", "SA(1)"], "SA(k) with k from 2"),
        (["nowhere"], "no scenario 'nowhere'"),
        (["--sample", 0], "at least 1"),
        (["streets", "-v", "SA(2)"], "on a graph, use one of CA(i)"),
        (["8-puzzle"], "needs coordinates"),
        (["streets", "maze-32"], "cannot be pooled"),
        (["maze-32", "--undirected"], "for graphs"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(cli, tmp_path, arguments, message):
    status, _, err = cli("abstractions", *arguments, "--out", tmp_path / "out")
    assert status == 2
    assert message in err
    assert len(err.splitlines()) == 1
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("unsaved_figures")
def test_results_stored_in_format_1_can_be_reported(cli, tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "study" / "abstractions" / "stored" / "format-1", tmp_path / "old")
    status, out, _ = cli("report", tmp_path / "old")
    assert status == 0
    assert ["CA(n)", "1.99", "3.71", "0.99", "0.97", "1.85", "1.73", "10"] in [
        line.split() for line in out.splitlines()
    ]


@pytest.mark.usefixtures("unsaved_figures")
def test_a_graph_gets_the_variants_that_need_no_grid_and_none_of_the_papers_values(cli, tmp_path):
    graph = nx.DiGraph(nx.grid_2d_graph(9, 9).edges)
    graph.add_nodes_from((node, {"x": node[0], "y": node[1]}) for node in list(graph))
    nx.set_edge_attributes(graph, 2.5, "time")
    nx.write_graphml(graph, file := tmp_path / "town.graphml")
    assert "--undirected" in cli("abstractions", file, "--cost", "time", "--out", tmp_path / "out")[2]
    status, out, _ = cli("abstractions", file, "--undirected", "--cost", "time", "-j", 0, "--out", tmp_path / "out")
    assert status == 0
    assert len({line.split()[0] for line in out.splitlines() if re.match(r"[A-Z]+\(\S+ +\d", line)}) == 11
    assert "CA(n)" not in out
    assert "3.60" not in out
    assert "chance alone exceeds ±0.60" in " ".join(out.split())
    assert {"levels", "query"} < {file.stem for file in tmp_path.glob("out/figures/*.png")}
