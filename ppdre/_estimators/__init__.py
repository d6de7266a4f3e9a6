"""The two pursuit estimators, with their explanations and saved models."""
