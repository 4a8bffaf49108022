"""RTAA*: Koenig and Likhachev (2006).

LSS-LRTA* with a cheaper way to learn: each expanded cell's h rises to the best frontier cell's local + h, less
its own local. That needs no second search, and learns less.
"""

from agentsearch_gym.agents import toolkit as tk


@tk.kernel
def learn_from_best(search: tk.Lookahead, h: tk.Heuristic, best: int) -> None:
    best_f = tk.local_of(search, best) + tk.h_value(h, tk.cell_of(search, best))
    for node in tk.all_nodes(search):
        if not tk.in_frontier(search, node):
            tk.raise_h(h, tk.cell_of(search, node), best_f - tk.local_of(search, node))


@tk.kernel
def act(memory: tk.LookaheadMemory, view: tk.View) -> int:
    belief, h, search, plan = memory.belief, memory.h, memory.search, memory.plan
    if not tk.sense_and_check(plan, belief, view):
        best = tk.look_ahead(search, belief, h, view.cell)
        if best == tk.NO_NODE:
            return tk.NO_ROUTE
        learn_from_best(search, h, best)
        tk.plan_path(plan, search, best)
    return tk.next_move(plan)


class RTAAStar(tk.LookaheadAgent):
    """Learns h from the best frontier cell alone."""

    printed_name = "RTAA*"
    paper = "Koenig and Likhachev (2006), Real-Time Adaptive A*"
    guarantee = "Reaches a reachable goal, and converges on an optimal path."
    optimal = True
    spaces = tk.ALL_SPACES
    real_time = agent_centered = True
    on_surprise = tk.OnSurprise.CARRIES_ON
    act_kernel = act
