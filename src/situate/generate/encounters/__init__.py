"""Times other parties against the subject's own runs, in traffic.

`parties` learns how others move, `pool` keeps them, and `staging` fits one into a scene. `forecast` says what the
requirements would make of it, and whether it is fair. `patterns` has the orders in which parties come, and `casting`
finds the parties for one. `search` chooses what to try next, and `rounds` when. Nothing here runs a system.
"""
