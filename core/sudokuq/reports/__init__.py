"""Writing verdicts: JSON Lines, CSV and text."""
