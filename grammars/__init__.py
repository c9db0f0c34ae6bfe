"""The Lark grammars, installed as `situate.grammars`."""
