"""Small covering arrays under constraints. `array.py` is the way in.

A covering array is a set of rows, each with a level for every factor, in which every wanted combination of levels (a
box of the grid) occurs. Finding the smallest is intractable, so this constructs or builds a good one and shrinks it.
"""
