"""The manual's examples run, from outside the package."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDE = ROOT / "docs" / "write-your-own-agent.md"
API = ROOT / "docs" / "reference" / "api.md"  # its blocks of Python are signatures, and not examples
SEQUELS = {ROOT / "docs" / name: ROOT / "docs" / "reference" / name for name in ("environments.md", "histories.md")}
BLOCK = re.compile(r"(<!-- not run: [^\n]*-->\n+)?^```(\w+)(?: file=(\S+))?\n(.*?)^```", re.DOTALL | re.MULTILINE)
SHORTENED = {
    "repeated-trials.md": {"UPDATES, PROBLEMS = 1200, 500": "UPDATES, PROBLEMS = 2, 2", '"trials": 10': '"trials": 2'},
    "tutorials.md": {"steps=3000": "steps=500"},
}


def blocks(page, language):
    """Yield the file name, if the block is one to save, and the text."""
    for skipped, kind, name, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if kind == language and not skipped:
            yield name, text


def python(folder, *arguments):
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | {"MPLBACKEND": "agg", "MINARI_DATASETS_PATH": str(folder / "minari")},
        capture_output=True,
        text=True,
        check=False,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def save_files(page, folder):
    for name, text in blocks(page, "python"):
        if name:
            (folder / name).write_text(text, encoding="utf-8")


def script_of(page):
    """Join a page's examples, and those of the reference page that continues it."""
    pages = [page]
    if page in SEQUELS:
        pages.append(SEQUELS[page])
    return "\n".join(text for each in pages for name, text in blocks(each, "python") if not name)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if script_of(page) and page not in (API, *SEQUELS.values())],
    ids=lambda page: page.relative_to(ROOT).as_posix(),
)
def test_python_examples_run(page, tmp_path, request):
    script = script_of(page)
    for whole, short in SHORTENED.get(page.name, {}).items():
        assert whole in script
        script = script.replace(whole, short)
    for module in ("torch", "stable_baselines3", "sb3_contrib", "distributed", "minari", "minigrid"):
        if module in script:
            pytest.importorskip(module)
    if '"dao' in script:
        request.getfixturevalue("movingai")
    save_files(page, tmp_path)
    (tmp_path / "example.py").write_text(script, encoding="utf-8")
    printed = python(tmp_path, "example.py")
    if page == ROOT / "docs" / "changes.md":
        assert printed.endswith("MiniGrid-FourRooms-v0 100 of 100\nMiniGrid-MultiRoom-N6-v0 100 of 100\n")


def test_the_guides_plain_agents_are_checked_as_they_stand():
    """`test_python_examples_run` runs these checks. No setting may spare an agent any of them."""
    lines = script_of(GUIDE).splitlines()
    assert 'check_agent("plain_lrta:PlainLRTA")' in lines
    assert 'check_agent("planner:Planner:weight=1.5")' in lines


def test_the_guides_commands_compare_its_agents(tmp_path):
    save_files(GUIDE, tmp_path)
    evaluate, compare = (shlex.split(text)[1:] for _, text in blocks(GUIDE, "sh"))
    smaller = ["--on", "suite-v1/traps", "--trials", "1", "--workers", "0"]
    verdict = python(tmp_path, "-P", "-m", "agentsearch_gym", *evaluate, *smaller)
    assert "weight=1.5 against f-LRTA*(10)" in verdict
    assert compare[-1] in python(tmp_path, "-P", "-m", "agentsearch_gym", *compare)


def test_the_guides_compiled_agent_is_lrta_is_cached_and_can_be_removed(tmp_path):
    script = """
import sys, gymnasium as gym
from agentsearch_gym import make_agent, run_trials
from numba.core import event
with event.install_recorder("numba:compile") as compiles:
    result = run_trials(gym.make("AgentSearch/Grid-v0"), make_agent(sys.argv[1]))
print(result.compiled, result.trials, result.total_cost, len(compiles.buffer))
"""
    save_files(GUIDE, tmp_path)
    for agent in ("lrta", "fast_lrta:FastLRTA"):
        python(tmp_path, "-c", script, agent)
    second = python(tmp_path, "-c", script, "fast_lrta:FastLRTA")
    (tmp_path / "fast_lrta.py").unlink()
    assert python(tmp_path, "-c", script, "lrta") == second
    assert second.split()[::3] == ["True", "0"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
