"""With NUMBA_DISABLE_JIT=1, as under a debugger."""

import os
import subprocess
import sys

PLAIN_PYTHON = """
from agentsearch_gym.agents.abstraction import build_hierarchy
from agentsearch_gym.envs.grid_env import GridEnv
from agentsearch_gym import make_agent, run_trials
env = GridEnv(map=["." * 9] * 3 + ["@" * 7 + ".."] + ["." * 9] * 3, start=(0, 0), goal=(0, 6))
found = [run_trials(env, make_agent("pra")).expansions.tolist()]
for source, ends, variants in [
    (["." * 18] * 5 + ["@" * 15 + "..."] + ["." * 18] * 5, ((0, 0), (0, 10)), "CA(n) SA(2) RA(1) LA(2,n) NLA(3)"),
    ("streets-8", (0, 50), "CA(i) STAR(1) LA(3,i)"),
]:
    for variant in variants.split():
        hierarchy = build_hierarchy(source, variant)
        if not hierarchy.network:
            hierarchy.block([(x, 2) for x in range(2, 18)])
        routes = [hierarchy.find_path(*ends, **method) for method in ({}, {"k": 2, "ties": "arbitrary"})]
        found.append((hierarchy.level_sizes, hierarchy.d_E, [(each.nodes, each.expansions) for each in routes]))
"""


def test_hierarchies_are_the_same_without_the_compiler():
    command = [sys.executable, "-c", PLAIN_PYTHON + "print(found)"]
    plain = subprocess.check_output(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"}, text=True, timeout=300)
    exec(PLAIN_PYTHON, compiled := {})
    assert plain.strip() == repr(compiled["found"])
