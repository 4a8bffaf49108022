"""Gymnasium environments and compiled agents for real-time search on unknown grids, terrain and graphs.

Importing the package registers the environments. The names in `__init__.pyi` are loaded when first used.
"""

import gymnasium as gym
import lazy_loader

from agentsearch_gym.envs.step_limits import limit_arguments

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# The tests run the full `check_env` on every id, so users need not pay for the passive checker in each `gym.make`.
gym.register(
    "AgentSearch/Grid-v0",
    "agentsearch_gym.envs.grid_env:GridEnv",
    vector_entry_point="agentsearch_gym.envs.vector_env:GridVectorEnv",
    disable_env_checker=True,
    **limit_arguments(),
)
gym.register(
    "AgentSearch/Graph-v0", "agentsearch_gym.envs.graph_env:GraphEnv", disable_env_checker=True, **limit_arguments()
)
for _family in ("Rooms", "Maze", "Caves", "Traps", "Random", "Terrain", "Doors"):
    gym.register(
        f"AgentSearch/{_family}-v0",
        "agentsearch_gym.envs.grid_env:GeneratedEnv",
        vector_entry_point="agentsearch_gym.envs.vector_env:GeneratedVectorEnv",
        disable_env_checker=True,
        kwargs={"family": _family.lower()},
        **limit_arguments(32 * 32 if _family == "Maze" else 8 * 32),
    )
