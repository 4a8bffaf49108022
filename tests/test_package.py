"""The shape of the package: what installs, and which way imports point."""

import ast
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import networkx as nx
import pytest
import yaml

from agentsearch_gym.version import __version__

ROOT = Path(__file__).parent.parent
PACKAGE = "agentsearch_gym"
SOURCE_FOLDERS = {ROOT / PACKAGE: "", ROOT / "agents": "agents/", ROOT / "scenarios": "scenarios/"}

# A part may import only from those before it. A module belongs to the longest of these names that it begins with.
LAYERS = ["version", "errors", "core.files", "jit", "core", "grid", "graph", "problems", "scenarios", "envs"]
LAYERS += [
    "trials",
    "navigator",
    "agents",
    "testing",
    "learning",
    "study",
    "study.abstractions",
    "plots",
    "cli",
]
MAY_IMPORT_AGENTS = {"agents", "study.abstractions", "cli"}


def source_files():
    """Yield each file, and its place within the installed package."""
    for folder, prefix in SOURCE_FOLDERS.items():
        for directory, _, names in os.walk(folder):
            for name in names if "__pycache__" not in directory else ():
                yield (path := Path(directory, name)), prefix + path.relative_to(folder).as_posix()


def imported_names(path):
    """Yield what a file imports from the package, even within a function or under TYPE_CHECKING."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.removeprefix(f"{PACKAGE}.") for name in names if name.startswith(f"{PACKAGE}."))


def part_of(module):
    return max((each for each in LAYERS if f"{module}.".startswith(f"{each}.")), key=len)


def test_imports_point_one_way():
    wrong = []
    for path, place in source_files():
        if path.suffix == ".py" and not place.startswith("__"):
            part = part_of(place.removesuffix(".py").replace("/", "."))
            for other in set(map(part_of, imported_names(path))):
                if LAYERS.index(other) > LAYERS.index(part) or (other == "agents" and part not in MAY_IMPORT_AGENTS):
                    wrong.append(f"{place} imports {other}")
    assert wrong == []


def test_no_modules_import_each_other_in_a_circle():
    modules = {
        place.removesuffix(".py").removesuffix("/__init__").replace("/", "."): path
        for path, place in source_files()
        if path.suffix == ".py"
    }
    imports = nx.DiGraph()
    for module, path in modules.items():
        for name in imported_names(path):
            imports.add_edge(module, name if name in modules else name.rpartition(".")[0])
    assert imports.number_of_edges() > len(modules)
    assert [sorted(circle) for circle in nx.strongly_connected_components(imports) if len(circle) > 1] == []


ASKS_FOR_THE_SPACE = re.compile(
    r"isinstance\(.*\b(Problem|GridProblem|GraphProblem|GridMap|Network|GridEnv|GraphEnv|Briefing|GraphBriefing)\)"
    r"|\bis_graph\b|\bif (not )?[\w.]*movement( is| else|:)"
    r"|[=!]= [{(]?(GRID|GRAPH)\b|\b(GRID|GRAPH)( not)? in\b|\.space [=!]="
)


@pytest.mark.parametrize(
    "line",
    [
        "if isinstance(problem, GraphProblem):",
        "any(map(is_graph, names))",
        "if self.movement is None:",
        "cells if env.movement else nodes",
        "if briefing.kind == GRAPH:",
        "known = GRAPH not in spaces",
    ],
)
def test_a_question_about_the_space_is_recognised(line):
    assert ASKS_FOR_THE_SPACE.search(line)


def test_callers_do_not_ask_whether_they_have_a_grid_or_a_graph():
    asking = [
        place
        for path, place in source_files()
        if path.suffix == ".py" and place.startswith(("trials/", "study/", "cli/", "learning/"))
        for line in path.read_text(encoding="utf-8").splitlines()
        if ASKS_FOR_THE_SPACE.search(line)
    ]
    assert sorted(set(asking)) == [
        "cli/compare.py",  # chooses the default planner, since PRA* explores plain grids alone
        "learning/policies/policy.py",  # refuses terrain to a policy written for plain grids
        "learning/training/imitation.py",  # checks the type of a user's argument
        "study/abstractions/experiment.py",  # repeats a paper on grids, not all of whose variants carry over to graphs
        "study/plan/walls.py",  # refuses graphs, which never change
    ]


def test_no_folder_has_too_many_modules_to_take_in():
    counts = Counter(place.rpartition("/")[0] for path, place in source_files() if path.suffix == ".py")
    assert counts[""] <= 5
    assert [folder for folder, count in counts.items() if count > 16 and folder != "agents"] == []


@pytest.mark.parametrize("name", ["falcons", "rtaa", "dalss_lrta"])
def test_the_later_agents_use_only_the_toolkit(name):
    lines = (ROOT / "agents" / f"{name}.py").read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if PACKAGE in line] == [f"from {PACKAGE}.agents import toolkit as tk"]


@pytest.mark.parametrize(
    "name",
    [
        *(
            "agents.toolkit:CompiledAgent",
            "agents.abstraction:build_hierarchy",
            "agents.abstraction.pictures:draw_query",
        ),
        *("envs.grid_env:GridEnv", "envs.step_limits:limit_arguments", "testing:check_agent"),
        *("graph.problem:GraphProblem", "graph.choosing:graph_problem_on", "graph.choosing:random_graph_problems"),
        *("learning:Crops", "learning:Expert", "learning:features_for", "learning:record_demonstrations"),
    ],
)
def test_what_a_released_manual_names_keeps_its_path(name):
    assert pkgutil.resolve_name(f"{PACKAGE}.{name}").__name__ == name.partition(":")[2]


def test_the_citation_has_this_version():
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text(encoding="utf-8"))["version"] == __version__


def test_a_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    copy, site = tmp_path / "copy", tmp_path / "site"
    shutil.copytree(
        ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "__pycache__")
    )
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target"]
    subprocess.run([sys.executable, *install, site, copy], check=True, timeout=300)
    assert sorted(each.name for each in site.iterdir() if each.suffix != ".dist-info") == [PACKAGE, "bin"]
    assert [place for _, place in source_files() if not (site / PACKAGE / place).is_file()] == []
    script = "import agentsearch_gym.cli as cli; print(cli.__file__); cli.main(['compare', '-a', 'lrta'])"
    environment = os.environ | {"PYTHONPATH": str(site)}
    out = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True, timeout=300)
    assert out.startswith(str(site))
    assert "dungeon-96.map" in out


def test_compare_does_without_matplotlib_which_is_slow_to_load():
    code = "import sys, agentsearch_gym.cli.comparison; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False, timeout=300).returncode == 0
