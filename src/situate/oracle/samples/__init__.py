"""The fast lane for dense signals: many instants at once, where they only bring new values.

`row` gathers such records from the trace, and `columns` reads conditions at all their instants, as arrays. Each monitor
and observer skims those, and says which instants it still has to see one by one. `lane` shows it these, and jumps over
the others. Whatever is in doubt, such as a missing value, is left to the ordinary way.
"""
