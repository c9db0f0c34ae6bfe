"""The engine behind properties: temporal logic in continuous time.

A formula is compiled to `operators`, which a `plan` holds. At each instant its `conditions` are read and noted in a
`history`, and the `bindings` of its `for` fragment get their `demands`. Now and then comes a `settlement`: an
`evaluation` turns the history into `signals`, the `ledger` notes what each binding's demands came to, and the history
that nothing needs any more is dropped, but for `summaries` of the past. A failure's `clues` are found by `blame`, and
on a pipe the `alarm` looks for failures between two settlements. `monitor` joins the parts, and counts the verdicts.
`responses` is a faster way for one message that must be answered by another, and `sampled` reads the conditions at a
whole row of instants.
"""
