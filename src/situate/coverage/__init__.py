"""The goals of every metric, and their counting.

`goal` says what a goal is. `goals` lists a specification's, with the help of `triggers` and `bounds`, and `boxes` those
of its criteria. `measure` finds the goals that one trace ticks, by the `observers` of the oracle's pass, and `summary`
adds up a suite. `exclusions` and `lasting` give the few proofs that need no solver.
"""
