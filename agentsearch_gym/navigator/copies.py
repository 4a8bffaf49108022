"""Each unit has a copy of its agent. One that cannot be copied, such as a policy with a client, drives one unit."""

from weakref import WeakValueDictionary

from agentsearch_gym.core.agent import Agent
from agentsearch_gym.core.registry import copy_of_agent, make_agent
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
    advice = (
        "it drives only one unit; make an agent for each, or call its client from a plain function, which units share"
    )
    return copy_of_agent(agent, advice)
