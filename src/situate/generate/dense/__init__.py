"""Dense tests: long ones, in which many stimuli are switched on and off, and are chosen for new interactions.

`cast` chooses a test's objects and `zones` where they come. `switches` says what the test can do with them, and
`fairness` what it must not do. `rows` has the means to draw when it does what, and `maker` puts these together.

Without missions, `free_rows` draws in one of the `styles`, and chooses by `challenges`. In missions, `mission_rows`
draws while `missions` keeps the robot under way.

`shift_maker` makes the further tests of a project with missions: `shifts`, `busy_shifts` with their `rota`, `company`,
`barring` and `meetings`. They have few stimuli at chosen `moments`, which `interruptions` draws.
`wiring` serves both makers.
"""
