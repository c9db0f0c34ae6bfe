"""The engine behind properties: temporal logic in continuous time.

A formula is compiled to `operators`, which a `plan` holds. At each instant its `conditions` are read and noted in a
`history`, and the bindings in its `scope` get their `demands`. Now and then the `books` are settled: an `evaluation`
turns the history into `signals`, the `ledger` notes what each binding's demands came to, and the history that nothing
needs any more is dropped, but for `summaries` of the past. A failure's `clues` are found by `blame`, and on a pipe the
`alarm` looks for failures between two settlings. `oracle/property.py` joins the parts, and counts the verdicts.
"""
