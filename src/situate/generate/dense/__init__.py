"""Dense tests: long ones, in which many stimuli are switched on and off, and are chosen for new interactions.

`cast` chooses a test's objects, `switches` says what the test can do with them, and `fairness` what it must not do.
`rows` draws when it does what, `missions` keeps a robot under way meanwhile, and `maker` puts these together.
In missions, `shifts` and `meetings` have few stimuli at chosen moments instead, which `interruptions` draws.
"""
