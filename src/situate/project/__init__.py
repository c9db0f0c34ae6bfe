"""A project: its `situate.toml`, and the model that it names."""
