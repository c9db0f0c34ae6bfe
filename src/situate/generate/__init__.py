"""Makes abstract tests that cover goals.

A strategy (`strategies/`) picks goals from the `Suite`, and offers plans for each. A `Plan` says in variables what a
test needs. Most plans set a requirement off: its trigger is read as a `timeline`, for whose moments `stimuli` chooses
events. The `builder` has the `solver` find a context for a plan, makes a `draft`, and places and rehearses it to see
which goals it ticks. In a project with missions, `missions/` first puts each plan into one.
Where no plan works, `proofs` tries to show that no run can tick the goal.
"""
