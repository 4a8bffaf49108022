"""The manual's SLURM script, run as it stands on loopback, with stand-ins for `srun` and `hostname`."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from agentsearch_gym import InputError, load_results, run_study

dask = pytest.importorskip("dask")
pytest.importorskip("distributed")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="runs a shell script")

MANUAL = Path(__file__).parents[2] / "docs/studies.md"
PYTHON = shlex.quote(sys.executable)
COMMANDS = {
    "srun": 'exec "$@"',
    "hostname": "echo 127.0.0.1",
    "dask": f'exec {PYTHON} -m dask "$@"',
    "agentsearch": f'exec {PYTHON} -m agentsearch_gym "$@"',
}


def free_port():
    for port in range(20_000 + os.getpid() % 9000, 30_000):
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port
    raise AssertionError("no port is free")


def test_a_study_runs_over_tls_and_a_client_without_the_jobs_key_is_turned_away(corridor, tmp_path):
    flag, port, tools = tmp_path / "flag", free_port(), tmp_path / "bin"
    flag.touch()
    home = corridor(f"agents = [{{ agent = 'walker:Walker', trouble = 'hang', at = 4, flag = '{flag}' }}]").parent
    tools.mkdir()
    for name, line in COMMANDS.items():
        (tools / name).write_text(f"#!/bin/sh\n{line}\n")
        (tools / name).chmod(0o755)
    (home / "job.sh").write_text(re.search(r"```bash\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)[1])
    settings = {"PATH": f"{tools}{os.pathsep}{os.environ['PATH']}", "SLURM_JOB_ID": str(port - 20_000)}
    own = str(tmp_path / "own.pem")
    make_key = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=other"]
    subprocess.run([*make_key, "-keyout", own, "-out", own], check=True, capture_output=True, timeout=300)

    job = subprocess.Popen(["bash", "job.sh"], cwd=home, env=os.environ | settings, start_new_session=True)
    try:
        deadline = time.monotonic() + 180
        while not flag.with_name("pid").exists():
            assert (job.poll(), time.monotonic() < deadline) == (None, True)
            time.sleep(0.05)
        (keys,) = home.glob(".dask-keys.*")
        assert [each.stat().st_mode & 0o077 for each in (keys, *keys.iterdir())] == [0, 0, 0]
        connections = [each for child in psutil.Process(job.pid).children(True) for each in child.net_connections()]
        assert {each.laddr.ip for each in connections} == {"127.0.0.1"}

        def connect(protocol, **tls):
            config = {f"distributed.comm.tls.{key}": value for key, value in tls.items()}
            with dask.config.set(config | {"distributed.comm.timeouts.connect": "1s"}):
                study = {"scenario": "maze-32", "sample": 1, "agents": "lrta"}
                run_study(study, tmp_path / "other", scheduler=f"{protocol}://127.0.0.1:{port}", report=False)

        another_key = {"ca-file": str(keys / "cert.pem"), "client.cert": own}
        for protocol, tls in (("tcp", {}), ("tls", {}), ("tls", another_key)):
            with pytest.raises(InputError, match="cannot reach a Dask scheduler"):
                connect(protocol, **tls)
        flag.unlink()
        assert job.wait(180) == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
    assert load_results(home / "mine")["total_cost"].to_list() == [9, 8, 7, 6, 5, 4, 3, 2]
    assert not keys.exists()
