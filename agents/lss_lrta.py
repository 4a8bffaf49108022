"""LSS-LRTA*: Koenig and Sun (2009).

Whenever it has no plan it runs A* for k expansions, taking unknown cells for free, learns h over the expanded
cells, and heads for the best frontier cell. It drops the plan as soon as it sees that the plan is illegal, or
dearer than it assumed.
"""

from agentsearch_gym.agents import toolkit as tk
from agentsearch_gym.agents.lrta import learn_and_step


@tk.kernel
def act(memory: tk.LookaheadMemory, view: tk.View) -> int:
    belief, h, search, plan = memory.belief, memory.h, memory.search, memory.plan
    if not tk.sense_and_check(plan, belief, view):
        if search.depth == 1:  # the three steps below then come to one step of LRTA*, in a fifth of the time
            return learn_and_step(h, view)
        best = tk.look_ahead(search, belief, h, view.cell)
        if best == tk.NO_NODE:
            return tk.NO_ROUTE
        tk.learn_h(search, h)
        tk.plan_path(plan, search, best)
    return tk.next_move(plan)


class LSSLRTAStar(tk.LookaheadAgent):
    """Learns h over a local search space of `lookahead` expansions."""

    printed_name = "LSS-LRTA*"
    paper = "Koenig and Sun (2009), Comparing Real-Time and Incremental Heuristic Search for Real-Time Situated Agents"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act
