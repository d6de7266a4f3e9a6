"""From a ratio to weights: cross-fitting, balancing, tempering, clipping and diagnostics."""
