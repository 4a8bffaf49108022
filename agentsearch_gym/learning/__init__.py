"""Learned policies as agents: playing them, training them, and recording examples for them.

Only `models` and `training` need PyTorch, and this module imports neither.
"""

from agentsearch_gym.envs.wrappers import with_aids
from agentsearch_gym.learning.batched import run_batch_trials
from agentsearch_gym.learning.imitation import Demonstrations, record_demonstrations
from agentsearch_gym.learning.policies import FunctionPolicy, Policy, SavedPolicy

__all__ = [
    "Demonstrations",
    "FunctionPolicy",
    "Policy",
    "SavedPolicy",
    "record_demonstrations",
    "run_batch_trials",
    "with_aids",
]
