"""`situate assess`: how many seeded faults a suite detects, beside a random one."""
