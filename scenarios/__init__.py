"""The example projects, installed as `situate.examples`."""
