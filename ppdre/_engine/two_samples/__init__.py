"""The log ratio of two densities, as the log odds that tell their samples apart."""
