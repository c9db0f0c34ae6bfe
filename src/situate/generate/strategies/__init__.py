"""The strategies: each adds tests for its kinds of goal to a suite.

A strategy is a function of the suite and its `TriggerPlans`. It names its kinds of goal with `suite.aim_at`, and hands
`suite.pursue` some plans for each, the most promising first. The suite solves, places and rehearses them, keeps the
first test that ticks the goal, and otherwise records a proof or a reason. `minimal` is the shortest example, and
`generator.py` says where a new one is entered.
"""
