"""The engine behind properties: temporal logic in continuous time.

A formula is compiled to `operators`. At each instant its `conditions` are read and noted in a `history`. Now and then,
an `evaluation` turns that history into `signals`, the `ledger` books what each binding's demands came to, and the
history that nothing needs any more is dropped. `oracle/property.py` joins the parts.
"""
