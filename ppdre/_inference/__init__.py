"""What every estimate shares: regressions, influences and intervals."""
