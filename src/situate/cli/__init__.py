"""The command line: a thin shell over `situate.commands`."""
