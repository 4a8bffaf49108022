"""Whole studies, on real processes, with real signals."""

import errno
import inspect
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest

from agentsearch_gym import InputError, load_curves, load_results, load_scenario, make_agent, run_study, run_trials

MAZE = {"scenario": "maze-32", "sample": 6, "agents": ["lrta", "flrta:lookahead=3"], "sensing_radius": [1, "all"]}


def run_here(study, out):
    return run_study(study, out, workers=0, report=False)


def troubled(corridor, trouble, at):
    """Write a study whose agent meets trouble on one problem, for as long as the returned flag exists."""
    flag = corridor().with_name("flag")
    flag.touch()
    entry = f"agent = 'walker:Walker', label = 'w', trouble = '{trouble}', at = {at}, flag = '{flag}'"
    return corridor(f"agents = [{{ {entry} }}]"), flag


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_rows_and_curves_are_those_of_run_trials(tmp_path):
    settings = {"sensing_radius": 2, "diagonal_cost": 1.5, "line_of_sight": True, "max_episode_steps": 300}
    run_here({"scenario": "maze-32", "sample": 3, "agents": "flrta:lookahead=3", **settings}, tmp_path)
    curves = load_curves(tmp_path)
    rows = load_results(tmp_path).rows(named=True)
    for row, problem in zip(rows, load_scenario("maze-32").sample(3, 0), strict=True):
        result = run_trials(gym.make("AgentSearch/Grid-v0", scenario=[problem], **settings), make_agent(row["agent"]))
        expected = {key: value for key, value in result.summary().items() if not key.endswith(("seconds", "bytes"))}
        assert row.items() >= (expected | settings | {"map": "maze-32.map", "learned": result.learned.sum()}).items()
        assert (row["start_x"], row["start_y"], row["goal_x"], row["goal_y"]) == (*problem.start, *problem.goal)
        assert curves.filter(run=row["run"])["cost"].to_list() == result.costs.tolist()


def test_limits_and_a_fixed_number_of_trials(corridor, tmp_path):
    entries = ", ".join(f'{{ agent = "walker:Walker", {limit} }}' for limit in ("trials = 3", "max_moves = 4"))
    run_here(corridor(f"buckets = [2]\nagents = [{entries}]"), tmp_path / "out")
    runs = load_results(tmp_path / "out")
    assert runs.select("stop", "trials", "total_cost", "first_solved", "revisits").rows() == [
        ("max_trials", 3, 27, True, 2),
        ("max_trials", 3, 24, True, 2),
        ("max_moves", 1, 4, False, 0),
        ("max_moves", 1, 4, False, 0),
    ]


def test_results_do_not_depend_on_the_workers(tmp_path, untimed):
    alone = untimed(run_here(MAZE, tmp_path / "0"))
    assert len(alone[0]) == 24
    assert untimed(run_study(MAZE, tmp_path / "2", workers=2, report=False)) == alone


def test_a_run_that_raises_is_recorded_and_tried_again(corridor, tmp_path, cli):
    study, flag = troubled(corridor, "raise", at=2)
    status, _, errors = cli("study", study, "--out", tmp_path / "out", "--workers", 0)
    runs = load_results(tmp_path / "out")
    assert status == 1
    assert "traceback.txt" in errors
    assert "walker.py" in (tmp_path / "out/traceback.txt").read_text()
    assert runs["total_cost"].to_list() == [9, 8, None, 6, 5, 4, 3, 2]
    assert runs.select("converged", "stop", "error").row(2) == (False, "failed", "RuntimeError: =lost <my> way")
    assert "=lost &lt;my&gt; way" in (tmp_path / "out/report.html").read_text()
    flag.unlink()
    again = load_results(run_here(study, tmp_path / "out"))
    assert again["total_cost"].to_list() == [9, 8, 7, 6, 5, 4, 3, 2]
    assert again.filter(again["run"] != 2).equals(runs.filter(runs["run"] != 2))  # timings too, so they were kept


def test_a_run_that_kills_its_process_fails_alone(corridor, tmp_path):
    study, _ = troubled(corridor, "die", at=1)
    runs = load_results(run_study(study, tmp_path / "out", workers=1, report=False))
    assert runs["total_cost"].to_list() == [9, None, 7, 6, 5, 4, 3, 2]
    assert "died" in runs["error"][1]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("how", ["Ctrl-C", "kill -9"])
def test_a_study_stopped_in_mid_run_resumes(corridor, tmp_path, untimed, snapshot, how):
    study, flag = troubled(corridor, "hang", at=6)
    out = tmp_path / "out"
    command = [sys.executable, "-m", "agentsearch_gym", "study", study, "--out", out, "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            wait_until(lambda: flag.with_name("pid").exists() and len(load_results(out)) >= 5)
            worker = psutil.Process(int(flag.with_name("pid").read_text()))
            before = snapshot(min(out.glob("parts/0*"))) | {"manifest": (out / "manifest.json").read_bytes()}
            with pytest.raises(InputError, match="in use by another process"):
                run_here(study, out)
            if how == "Ctrl-C":
                os.killpg(process.pid, signal.SIGINT)
                assert process.communicate(timeout=120)[1].splitlines() == [
                    "Interrupted. What has finished is kept, and the same command resumes."
                ]
                assert process.returncode == 130
            else:
                process.kill()
            wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
        finally:
            flag.unlink()
            process.kill()
    assert 5 <= len(load_results(out)) < 8
    assert untimed(run_here(study, out)) == untimed(run_here(study, tmp_path / "undisturbed"))
    assert snapshot(min(out.glob("parts/0*"))) | {"manifest": (out / "manifest.json").read_bytes()} == before


@pytest.mark.parametrize("writes", range(7))
def test_a_study_resumes_after_the_disk_filled_at_any_write(corridor, tmp_path, untimed, monkeypatch, writes):
    room = iter(range(writes))

    def sync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(OSError, match="No space left"):
            run_here(corridor(), tmp_path / "out")
    assert untimed(run_here(corridor(), tmp_path / "out")) == untimed(run_here(corridor(), tmp_path / "undisturbed"))


def test_a_new_title_or_comment_changes_no_run(corridor, tmp_path):
    out = tmp_path / "out"
    runs = load_results(run_here(corridor(), out))
    study = corridor('title = "New"  # and a comment\nagents = ["walker:Walker"]')
    assert load_results(run_here(study, out)).equals(runs)
    assert (out / "study.toml").read_text() == study.read_text()
    assert not (out / "earlier").exists()


def test_a_lifted_step_limit_still_stops_an_agent_that_never_converges(corridor, tmp_path):
    run_here(corridor('agents = ["lrta", "greedy"]\nsample = 1\nmax_episode_steps = -1'), tmp_path / "out")
    assert load_results(tmp_path / "out")["max_episode_steps"].to_list() == [None, 1_000_000]


def test_a_dictionary_may_hold_numpy_values(tmp_path):
    agents = [{"agent": "lss-lrta", "lookahead": list(np.arange(1, 3))}]
    study = {"scenario": "maze-32", "sample": np.int64(1), "sensing_radius": np.arange(1, 3), "agents": agents}
    assert len(load_results(run_here(study, tmp_path / "out"))) == 4


def test_a_compiled_agent_in_a_script_is_refused_clearly(corridor):
    script = corridor('agents = "__main__:RTAAStar"').with_name("script.py")
    source = inspect.getsource(sys.modules[type(make_agent("rtaa")).__module__])
    script.write_text(f"{source}\nimport agentsearch_gym\nagentsearch_gym.run_study('mine.toml', workers=1)")
    ended = subprocess.run(
        [sys.executable, script], cwd=script.parent, capture_output=True, text=True, check=False, timeout=300
    )
    assert ended.stderr.strip().endswith("out of the script or notebook, into a module")


def test_a_script_needs_no_main_guard_and_may_hold_its_agent(corridor):
    home = corridor('agents = ["mine", "named"]').parent
    (home / "script.py").write_text(
        (home / "walker.py").read_text()
        + "import agentsearch_gym as asg\n"
        + "asg.register_agent('mine', '__main__:Walker')\n"
        + "asg.register_agent('named', 'walker:Walker')\n"
        + "print(asg.load_results(asg.run_study('mine.toml', workers=1, report=False))['total_cost'].to_list())\n"
    )
    printed = subprocess.run(
        [sys.executable, "script.py"], cwd=home, capture_output=True, text=True, check=True, timeout=300
    )
    assert printed.stdout == f"{[9.0, 8.0, 7.0, 6.0, 5.0, 4.0, 3.0, 2.0] * 2}\n"
    assert Path(home, "results/mine/manifest.json").exists()
