"""The search for poses behind `concretise.placement` and `concretise.live`."""
