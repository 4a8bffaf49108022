"""Stopping jobs with real signals."""

import os
import signal
import socket
import time

import pytest

from agentsearch_gym import load_results, run_study
from agentsearch_gym.cli import main
from tests.study.jobs.stopped_studies import PATIENCE, Bench, Stop, started, survivors

pytestmark = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

RESUMES = "Interrupted. What has finished is kept, and the same command resumes."

STUCK = '''
import os, signal, subprocess, sys, time
from pathlib import Path

from agentsearch_gym import Agent

DEAF = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); open('stuck', 'w'); time.sleep(3600)"


def wait():
    Path("stuck").touch()
    time.sleep(3600)


class Waits:
    def __del__(self):
        wait()


class Stuck(Agent):
    """Walks east, but from the sixth cell it first gets stuck, in the way that `how` names."""

    def __init__(self, how):
        self.how = how

    def prepare(self, briefing):
        if briefing.start[0] != 5:
            return
        if self.how == "asleep":
            wait()
        if self.how == "in_child":
            subprocess.run([sys.executable, "-c", DEAF])
        if self.how == "in_finalizer":
            Waits()
            wait()
        if self.how == "catching":
            try:
                wait()
            except BaseException:
                pass
        if self.how == "dying":
            if os.fork() == 0:
                time.sleep(3600)
            os._exit(1)

    def act(self, observation):
        return 2
'''


@pytest.fixture
def stuck(corridor):
    """Return a function that writes mine.toml for the agent above, and gives its folder."""

    def write(how, more=""):
        home = corridor(f'agents = ["stuck:Stuck:how={how}"]\n{more}').parent
        (home / "stuck.py").write_text(STUCK)
        return home

    return write


def study_command(*options):
    return ["-m", "agentsearch_gym", "study", "mine.toml", "--out", "out", *options]


def wait_for(file, process):
    deadline = time.monotonic() + PATIENCE
    while not file.exists():
        assert process.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.02)


def ending(process, home):
    """Return the status and the lines on standard error, once no process is left."""
    assert survivors(process) == []
    return process.returncode, (home / "errors.txt").read_text().splitlines()


def test_a_study_stopped_at_a_random_moment_ends_cleanly_and_resumes(tmp_path):
    assert Bench(tmp_path).stop_and_resume(Stop.drawn(1005), tmp_path / "out").faults == []


@pytest.mark.parametrize("how", ["asleep", "catching", "in_finalizer"])
def test_without_workers_ctrl_c_keeps_exactly_the_finished_runs(stuck, how):
    home = stuck(how)
    with started(study_command("--workers", 0), home) as process:
        wait_for(home / "stuck", process)
        process.send_signal(signal.SIGINT)
        assert ending(process, home) == (130, [RESUMES])
    assert load_results(home / "out")["total_cost"].to_list() == [9, 8, 7, 6, 5]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_burst_of_signals_ends_the_workers_and_their_children(stuck, number):
    home = stuck("in_child")
    with started(study_command("--workers", 2), home, PATH="") as process:
        wait_for(home / "stuck", process)
        for _ in range(10):
            os.killpg(process.pid, number)
            time.sleep(0.002)
        assert ending(process, home) == (128 + number, [RESUMES])


def test_a_worker_whose_parent_is_killed_takes_its_children_with_it(stuck):
    home = stuck("in_child")
    with started(study_command("--workers", 1), home) as process:
        wait_for(home / "stuck", process)
        process.kill()
        assert survivors(process) == []


def test_a_workers_death_is_noticed_though_its_child_lives(stuck):
    home = stuck("dying")
    script = "import agentsearch_gym as asg; asg.run_study('mine.toml', 'out', workers=1, report=False)"
    with started(["-c", script], home) as process:
        assert process.wait(PATIENCE) == 0
    assert load_results(home / "out")["total_cost"].to_list() == [9, 8, 7, 6, 5, None, 3, 2]


def test_under_keep_the_line_says_that_a_map_starts_again(stuck):
    home = stuck("asleep", "keep = true")
    (home / "stuck.py").write_text(STUCK.replace("        return 2", "        wait()"))
    with started(study_command("--workers", 0), home) as process:
        wait_for(home / "stuck", process)
        process.send_signal(signal.SIGINT)
        status, (line,) = ending(process, home)
    assert status == 130
    assert line.endswith("Under keep, a map that was under way starts again from its first problem.")


@pytest.mark.parametrize(("handler", "status"), [("signal.SIG_DFL", -signal.SIGTERM), ("lambda *_: sys.exit(7)", 7)])
def test_in_a_script_sigterm_has_its_usual_effect_once_the_runs_are_stored(stuck, handler, status):
    home = stuck("asleep")
    script = f"""
import signal, sys, agentsearch_gym as asg
signal.signal(signal.SIGTERM, {handler})
asg.run_study("mine.toml", "out", workers=0)
"""
    with started(["-c", script], home) as process:
        wait_for(home / "stuck", process)
        process.terminate()
        assert ending(process, home) == (status, [])
    assert len(load_results(home / "out")) == 5


def test_a_handler_that_raises_nothing_is_called_and_the_study_goes_on(corridor, tmp_path):
    calls = []

    def note(number, _):
        calls.append(number)

    def interrupt(count):
        if count.finished == 0:
            signal.raise_signal(signal.SIGINT)
            assert calls == []

    signal.signal(signal.SIGINT, note)
    run_study(corridor(), tmp_path / "out", workers=0, report=False, progress=interrupt)
    assert calls == [signal.SIGINT]
    assert len(load_results(tmp_path / "out")) == 8
    assert signal.getsignal(signal.SIGINT) is note


def test_a_study_in_a_daemon_thread_does_not_hold_up_the_exit(stuck):
    home = stuck("asleep")
    script = """
import os, threading, time
from agentsearch_gym import run_study
threading.Thread(target=run_study, args=["mine.toml"], kwargs={"workers": 1}, daemon=True).start()
while not os.path.exists("stuck"):
    time.sleep(0.02)
"""
    with started(["-c", script], home) as process:
        assert survivors(process) == []


def test_a_study_that_waits_for_a_scheduler_can_be_stopped(corridor):
    pytest.importorskip("distributed")
    home = corridor().parent
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(PATIENCE)
        with started(study_command("--scheduler", f"tcp://127.0.0.1:{mute.getsockname()[1]}"), home) as process:
            connection, _ = mute.accept()
            with connection:
                process.terminate()
                assert ending(process, home) == (143, [RESUMES])


def test_a_command_with_nothing_to_keep_ends_with_one_line(stuck):
    home = stuck("asleep")
    with started(
        ["-m", "agentsearch_gym", "compare", "corridor.scen", "-a", "stuck:Stuck:how=asleep"], home
    ) as process:
        wait_for(home / "stuck", process)
        process.send_signal(signal.SIGINT)
        assert ending(process, home) == (130, ["Interrupted."])


def test_ctrl_c_while_the_arguments_are_read_gets_its_line(capsys):
    def arguments():
        signal.raise_signal(signal.SIGINT)
        yield "agents"

    with pytest.raises(SystemExit) as stopped:
        main(arguments())
    assert (stopped.value.code, capsys.readouterr().err) == (130, "Interrupted.\n")
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
