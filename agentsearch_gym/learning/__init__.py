"""Learned policies as agents: playing them, training them, and recording examples for them.

Nothing that this module imports needs PyTorch.
"""

from agentsearch_gym.learning.aids.wrappers import with_aids as with_aids
from agentsearch_gym.learning.histories.collecting import SameInfoKeys as SameInfoKeys
from agentsearch_gym.learning.histories.recording import Histories as Histories
from agentsearch_gym.learning.histories.recording import record_histories as record_histories
from agentsearch_gym.learning.policies.backup import BackedPolicy as BackedPolicy
from agentsearch_gym.learning.policies.batched import run_batch_trials as run_batch_trials
from agentsearch_gym.learning.policies.function import FunctionPolicy as FunctionPolicy
from agentsearch_gym.learning.policies.neural import NeuralPolicy as NeuralPolicy
from agentsearch_gym.learning.policies.policy import Policy as Policy
from agentsearch_gym.learning.policies.saved import SavedPolicy as SavedPolicy
from agentsearch_gym.learning.policies.senses import features_for as features_for
from agentsearch_gym.learning.training.expert import Expert as Expert
from agentsearch_gym.learning.training.imitation import Demonstrations as Demonstrations
from agentsearch_gym.learning.training.imitation import record_demonstrations as record_demonstrations
from agentsearch_gym.problems.generators.crops import Crops as Crops
