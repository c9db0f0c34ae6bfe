"""The one runner, and the simulator adapters."""
