"""What every layer builds on: types, argument checks, samples, losses and grids."""
