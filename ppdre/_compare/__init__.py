"""What changed between two tables: the findings, their figures and their page."""
