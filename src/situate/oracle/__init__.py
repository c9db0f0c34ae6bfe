"""Judges traces against requirements.

`judge` makes one pass over a trace. `replay` checks each record and applies it to the world, and `changes` says which
conditions that can affect. Each requirement has a monitor, from `scenarios` or from `temporal`, which counts in a
`tally`. `missing` and `undefined` find the data that a requirement lacks. `obligations` and `witnesses` serve
requirement coverage. `requirement` holds all these for one requirement. `viewpoint` and `post` make it speak of one
robot's messages, `assumptions` tells when it is excused, and `foregone` whether any controller could have failed it.
`samples` is a faster way through a dense signal.
"""
