"""One file for each question: a mean, an effect, a curve."""
