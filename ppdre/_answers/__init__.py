"""What people publish: means, effects, curves, information, the test and the comparison."""
