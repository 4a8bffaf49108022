"""Shipping a user's agent to the workers, and noticing when it has changed.

This folder keeps five promises, which hold for any agent that runs code of the user's.

1. **Any worker can play the agent**, even one that shares no disk. Its modules and small data files travel with each
   task (`portable`), and an agent from a script or notebook is pickled (`script_agents`).
2. **What is played is what is on disk now**, and never a module that a notebook or a long-lived worker imported
   before an edit (`user_modules`). If the user's process has given the module other values, the study is refused
   (`module_values`, `snapshots`).
3. **The user's process is left as it was.** Its modules, classes, import path, current folder and random generators
   are the same after a study as before (`portable`, `user_modules`, `script_agents`).
4. **A run does not depend on the other runs**, except under `keep`. The shared generators are seeded from the problem
   (`portable`), and a policy plays in batches only if it walks there as it does alone (`plan.plan`).
5. **Stored runs are reused only if the agent would give them again** (`versions`). The files that it read must be
   unchanged (`watching`), and a sample of its runs must come out the same when replayed. A run fails
   if it reads a file that changed during the study, or of which its worker has another copy.

The last promise has three limits. A change that Python cannot see, and that alters only runs outside the sample, is
missed. An agent that the user has *vouched* for is not replayed at all. And an agent that never repeats itself keeps
the runs of an interrupted study, since it could otherwise never finish one.
"""
