"""The monitors of scenarios.

`plan` compiles a scenario's paths to chains of `steps`, once for all traces. `starts` finds where a trigger opens, the
`engine` moves `threads` along the chains, and `monitor` turns what completes into activations and verdicts. The threads
belong to `attempts`. `responses` is a faster way for one message that must be answered by another.
"""
