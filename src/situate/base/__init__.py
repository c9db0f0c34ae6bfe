"""What every package needs: diagnostics, units, reading text and progress."""
