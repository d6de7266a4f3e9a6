"""Fits a sum of terms under a smooth loss."""
