"""What changed between two tables, and which columns cause it."""
