"""Plain, picklable data: the metamodel, requirements, tests, scenes, traces and verdicts."""
