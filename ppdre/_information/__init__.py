"""Divergences, mutual information and the two-sample test."""
