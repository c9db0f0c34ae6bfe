"""Plain data that every stage shares, and the matcher that reads conditions on it."""
