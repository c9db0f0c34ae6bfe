"""Puts the plans of every strategy into missions, so that their tests disturb a robot that is under way.

No system is run for it. A `stand_in` drives each mission along the shortest way, in a `rehearsal`, which gives the
`routes`. `staging` chooses a route for a plan, finds the `spots` on it at which the plan's events can wait, sets their
`anchors`, and has further robots come to `meetings`. `jobs` and `disturbances` rewrite the plan to fit. Once the solver
has found the objects, `fairness` clears the way again and adds time. Only `clutter` stays in the way.
"""
