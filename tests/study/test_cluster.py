"""Studies on a real Dask cluster on loopback."""

import os
import shutil
import signal
import socket
import threading
import time
from pathlib import Path

import pytest

from agentsearch_gym import InputError, load_results, run_study

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running.scheduler_address


def test_workers_need_none_of_the_files(cluster, corridor, tmp_path, untimed):
    study = corridor('agents = ["walker:Walker", "lrta"]')
    study.with_name("walker_steps.py").write_text("EAST = int(open(__file__ + '.txt').read())")
    study.with_name("walker_steps.py.txt").write_text("2")
    expected = untimed(run_study(study, tmp_path / "local", workers=0, report=False))

    def take_the_files_away(_):
        shutil.rmtree(study.parent, ignore_errors=True)

    run_study(study, tmp_path / "out", scheduler=cluster, report=False, progress=take_the_files_away)
    assert untimed(tmp_path / "out") == expected
    assert load_results(tmp_path / "out")["converged"].all()


@pytest.mark.parametrize(("file", "text"), [("walker_steps.py", "EAST = 6"), ("move.txt", "6")])
def test_workers_that_outlive_an_edit_run_the_new_version(cluster, corridor, tmp_path, monkeypatch, file, text):
    study = corridor('agents = ["walker:Walker"]\nmax_moves = 20')
    monkeypatch.chdir(study.parent)
    Path("walker_steps.py").write_text("EAST = int(open('move.txt').read())")
    Path("move.txt").write_text("2")

    def run():
        return load_results(run_study(study, tmp_path / "out", scheduler=cluster, report=False))

    before = run()
    assert before["stop"].to_list() == ["converged"] * 8
    assert run().equals(before)
    Path(file).write_text(text)
    assert run()["stop"].to_list() == ["max_moves"] * 8


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_a_killed_worker_costs_no_run(cluster, corridor, tmp_path):
    flag, pid = tmp_path / "flag", tmp_path / "pid"
    flag.touch()
    study = corridor(f"agents = [{{ agent = 'walker:Walker', trouble = 'hang', at = 4, flag = '{flag}' }}]")

    def kill_the_worker_in_mid_run():
        while not pid.exists():
            time.sleep(0.02)
        os.kill(int(pid.read_text()), signal.SIGKILL)
        flag.unlink()

    threading.Thread(target=kill_the_worker_in_mid_run, daemon=True).start()
    runs = load_results(run_study(study, tmp_path / "out", scheduler=cluster, report=False))
    assert not flag.exists()
    assert runs["total_cost"].to_list() == [9, 8, 7, 6, 5, 4, 3, 2]


def test_a_lost_scheduler_is_named_and_the_study_resumes(corridor, tmp_path):
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with distributed.LocalCluster(n_workers=0, **options) as doomed:

        def close_it_once_there_is_work():
            while not doomed.scheduler.tasks:
                time.sleep(0.02)
            doomed.close()

        closer = threading.Thread(target=close_it_once_there_is_work, daemon=True)
        closer.start()
        impatient = dask.config.set({"distributed.comm.timeouts.connect": "2s"})
        with impatient, pytest.raises(ConnectionError, match="scheduler was lost"):
            run_study(corridor(), tmp_path / "out", scheduler=doomed.scheduler_address)
        closer.join()
    assert len(load_results(run_study(corridor(), tmp_path / "out", workers=0, report=False))) == 8


def test_a_scheduler_that_does_not_answer_is_named(corridor, tmp_path):
    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
            run_study(corridor(), tmp_path / "out", scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


def test_a_study_runs_inside_a_dask_worker(cluster, corridor, tmp_path):
    with distributed.Client(cluster, set_as_default=False) as client:
        out = client.submit(run_study, corridor(), tmp_path / "out", report=False).result(timeout=120)
    assert load_results(out)["total_cost"].to_list() == [9, 8, 7, 6, 5, 4, 3, 2]
