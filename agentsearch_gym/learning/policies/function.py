"""A function from an observation to an action, played as an agent."""

import inspect
import pickle
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from copy import copy
from functools import partial
from typing import Any, Self

import cloudpickle
import numpy as np
from numpy.typing import ArrayLike

from agentsearch_gym.core.briefing import BaseBriefing
from agentsearch_gym.core.space import ALL_SPACES, TERRAIN
from agentsearch_gym.envs.aids.features import FeatureSettings
from agentsearch_gym.envs.base import ILLEGAL_ACTION
from agentsearch_gym.envs.episodes import Flags, Ints, Rows
from agentsearch_gym.errors import InputError, InputWarning, true_or_false
from agentsearch_gym.learning.policies.policy import Policy
from agentsearch_gym.learning.policies.replies import action_named, quoted
from agentsearch_gym.learning.policies.senses import features_for
from agentsearch_gym.learning.policies.text import as_text, move_names

INVALID_REPLIES = "invalid_replies"  # the counter of a function that is shown text
_MOST_INVALID_IN_A_ROW = 10
_NOT_AWAITED = (
    "the policy is an async function, but each move must be chosen before the next observation; "
    "give a plain function that waits for it, such as `lambda shown: asyncio.run(ask(shown))`, "
    "or use your client's synchronous form"
)
_registering = threading.Lock()  # cloudpickle's list of modules is global


class FunctionPolicy(Policy):
    """Any function from an observation to an action, as an agent.

    The function also gets each of these that it has a parameter for:

    | Parameter | Value |
    |---|---|
    | `action_mask` | True for each legal action |
    | `new_problem` | True on the first move of a problem, when the function should clear its state |
    | `new_trial` | True on the first move of each trial |
    | `rows` | With `batched=True`, the numbers of the problems that are still being played |

    If it takes no `new_problem`, then `evaluate`, studies and `run_batch_trials` play each problem, or each batch,
    with a fresh copy of it. The copy includes its closure, the variables that it uses from its own module, and a
    callable object's attributes. So its state lasts through a problem's trials and no further, your own variables are
    left as they were, and a random generator of its own starts each problem alike. State in a class or in other
    modules is not copied. A function that cannot be copied, such as one that holds a lock, is refused until it takes
    `new_problem`. `run_trials` calls the function itself, and makes no copy.

    Args:
        function: The policy. On a graph it gets the observation as it is.
        features: Give it the features of `with_aids` in place of the environment's own observation.
        radius: How far those features reach, as for `with_aids`.
        visits: Whether they include visit counts.
        batched: It takes a batch of observations and returns an action for each, so evaluation is far faster.
        repeated_trials: It was written for episodes of several trials, so its input includes `new_trial`.
        terrain: It was written for terrain, and plays only there. Its input then has the costs.
        belief: Give it the belief of `with_aids` as its features.
        image: Give it that belief as an image.
        text: Give it the observation as text, in any space, and take the last move that its reply names. A reply
            that names none is played as an illegal move, and counted in `invalid_replies`. Ten in a row are an error.

    Attributes:
        notify: Is given a message about the first invalid reply. By default it warns.
    """

    def __init__(
        self,
        function: Callable[..., ArrayLike],
        /,
        features: bool = False,
        radius: int | None = None,
        visits: bool = True,
        batched: bool = False,
        repeated_trials: bool = False,
        terrain: bool = False,
        belief: bool = False,
        image: bool = False,
        text: bool = False,
    ) -> None:
        if _is_async(function):
            raise InputError(_NOT_AWAITED)
        self.function = function
        self.text = true_or_false("text", text)
        self.batched = true_or_false("batched", batched)
        self.repeated_trials = true_or_false("repeated_trials", repeated_trials)
        belief = true_or_false("belief", belief)
        image = true_or_false("image", image)
        self.features = true_or_false("features", features) or belief or image
        self._aids = {"radius": radius, "visits": visits, "belief": belief, "image": image}
        if text and (self.features or batched):
            raise InputError("text=True shows one observation at a time, so it takes no features, belief or batched")

        # Other agents declare these two for their class, but here they depend on the arguments.
        if true_or_false("terrain", terrain):
            self.spaces = (TERRAIN,)  # type: ignore[misc]
        elif text:
            self.spaces = ALL_SPACES  # type: ignore[misc]
        if text:
            self.counters = (INVALID_REPLIES,)  # type: ignore[misc]

        self._parameters = list(inspect.signature(function).parameters)[1:]  # those after the observation
        self.notify: Callable[[str], object] = partial(warnings.warn, category=InputWarning)
        self._quoted: set[str] = set()  # the copies that `apart` makes share this, so that only one gives notice

    def apart(self) -> Self:
        """A function that is not told when a problem begins would carry its state over, so a copy of it plays."""
        if "new_problem" in self._parameters:
            return self
        policy = copy(self)
        policy.function = copy_with_state(self.function)
        return policy

    def begin_problems(self, briefings: Sequence[BaseBriefing]) -> FeatureSettings | None:
        self._invalid_in_a_row = 0
        return features_for(briefings, **self._aids) if self.features else None

    def choose(self, inputs: Any, masks: Flags, rows: Rows, fresh: bool) -> ArrayLike:
        if not self.batched:
            masks = masks[0]
            inputs = inputs[0] if self.features else {key: part[0] for key, part in inputs.items()}
        if self.text:
            self._move_names = move_names(inputs, masks)
            inputs = as_text(inputs, masks, self.briefing, was_understood=not self._invalid_in_a_row)
        offered = {
            "action_mask": masks,
            "new_problem": not self._has_moved,
            "new_trial": self._is_new_trial,
            "rows": rows,
        }
        wanted = {name: offered[name] for name in self._parameters if name in offered}
        chosen = self.function(inputs, **wanted)
        if inspect.isawaitable(chosen):  # A plain function can pass on what an async one returns.
            if inspect.iscoroutine(chosen):
                chosen.close()
            raise InputError(_NOT_AWAITED)
        return chosen

    def _as_actions(self, chosen: ArrayLike, masks: Flags) -> Ints:
        if not self.text:
            return super()._as_actions(chosen, masks)
        action = action_named(chosen, self._move_names)
        if action is None:
            self._count_invalid(chosen)
            return np.array([ILLEGAL_ACTION])
        self._invalid_in_a_row = 0
        return np.array([action])

    def _count_invalid(self, reply: object) -> None:
        """Count a reply that names no move, give notice if it is the first, and stop asking after too many."""
        self.tally[INVALID_REPLIES] += 1
        self._invalid_in_a_row += 1
        if self._invalid_in_a_row >= _MOST_INVALID_IN_A_ROW:
            moves = ", ".join(self._move_names)
            raise InputError(
                f"{self._invalid_in_a_row} replies in a row named no move, the last being {quoted(reply)}; "
                f"the function must return text that names one of {moves}"
            )
        if not self._quoted:
            shown = quoted(reply)
            self._quoted.add(shown)
            self.notify(f"the reply {shown} names no move. Such replies are illegal moves, counted as invalid_replies")


def _is_async(function: Callable[..., object]) -> bool:
    """Tell whether a function, or the `__call__` of an object, is defined by `async def`."""
    candidates = function, type(function).__call__
    return any(inspect.iscoroutinefunction(each) or inspect.isasyncgenfunction(each) for each in candidates)


def copy_with_state(function: Callable[..., ArrayLike]) -> Callable[..., ArrayLike]:
    """Copy a function or a callable object, with its closure and what it uses of its own module's variables."""
    inner = function.func if isinstance(function, partial) else function
    module = inspect.getmodule(inner) if inspect.isfunction(inner) else None
    try:
        with _registering, ExitStack() as stack:
            if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
            copied: Callable[..., ArrayLike] = pickle.loads(cloudpickle.dumps(function))
    except Exception as error:  # pickling runs the code of whatever the function refers to
        raise InputError(
            f"the policy cannot be copied ({error}), so any state of its own would pass from one problem to the next; "
            "give it a parameter `new_problem`, and clear its state when that is true"
        ) from None
    return copied
