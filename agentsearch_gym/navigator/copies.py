"""Each unit has a copy of its agent. One that cannot be copied, such as a policy with a client, drives one unit."""

from copy import deepcopy
from weakref import WeakValueDictionary

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.registry import make_agent
from agentsearch_gym.errors import InputError

_borrowers = WeakValueDictionary[int, object]()  # by the id of an agent that could not be copied


def first_agent(agent: object, borrower: object) -> Agent:
    """Return the agent for a first unit. One that cannot be copied is itself lent, for as long as `borrower` exists."""
    if not isinstance(agent, Agent):
        return make_agent(agent)
    try:
        return another_agent(agent)
    except InputError:
        if _borrowers.setdefault(id(agent), borrower) is not borrower:
            raise
        return agent


def another_agent(agent: Agent) -> Agent:
    """Return a copy of the agent for one more unit, or refuse."""
    try:
        return deepcopy(agent)
    except Exception as error:  # each library refuses to be copied with an error of its own
        reason = " ".join(str(error).split())
        raise InputError(
            f"this {type(agent).__name__} cannot be copied ({reason:.80}), so it drives only one unit; make an agent "
            "for each, or call its client from a plain function, which units share"
        ) from error
