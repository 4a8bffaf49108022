"""With NUMBA_DISABLE_JIT=1 an author can step through an agent in a debugger."""

import os
import subprocess
import sys

SCRIPT = """
import gymnasium as gym
from agentsearch_gym import make_agent, run_trials
from agentsearch_gym.core.registry import agent_entry_points

drawing = ["S....#..", ".###.#..", "...#....", "##.####.", ".....#.G"]
for name in sorted(agent_entry_points().keys() - {"policy", "neural"}):  # these need the senses of their training
    for env in (
        gym.make("AgentSearch/Grid-v0", map=drawing, sensing_radius=None),
        gym.make("AgentSearch/Grid-v0", map=drawing, sensing_radius=2, line_of_sight=True),
        gym.make("AgentSearch/Rooms-v0", size=10),
    ):
        result = run_trials(env, make_agent(name), max_trials=2, max_moves=60, seed=1)
        print(name, result.costs, result.expansions, result.generated, result.updates)
"""


def test_every_agent_takes_the_same_moves_uncompiled(capsys):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", SCRIPT]
    plain = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True, timeout=300)
    assert "flrta" in plain
    exec(SCRIPT, {})  # in this process, which has loaded most of the kernels already
    assert plain == capsys.readouterr().out
