"""The core vocabulary, installed as `situate.metamodels`."""
