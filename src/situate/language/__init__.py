"""The front end for `.scn` files: texts in; a checked specification, diagnostics and a table of symbols out.

`analysis` is the way in. It has `parser` make a `syntax` tree of each text, enters the declarations in `symbols`, and
has `declarations` check each one. The other modules check one part of the language each. Nets share `parser`.
"""
