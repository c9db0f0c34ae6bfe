"""What lies between a controller and the world: its messages, sensors and commands, and their faults."""
