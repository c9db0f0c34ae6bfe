"""Small covering arrays under constraints."""
