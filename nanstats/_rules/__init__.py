"""What a result must be, whichever backend computes it."""
