"""Playing an agent on one problem, trial after trial."""

from agentsearch_gym.trials.result import Trials
from agentsearch_gym.trials.run import run_trials

__all__ = ["Trials", "run_trials"]
