"""Figures of models, weights and curves."""
