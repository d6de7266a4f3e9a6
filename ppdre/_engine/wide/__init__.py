"""The fit on many columns, where a shift may be spread thinly over many directions.

Kernel ridge regression finds such a shift, and the search looks for strong directions in a
`summary` of the columns. Held-out rows `blend` the two. A kernel model is a list of its rows, so
`distillation` replaces it by a sum of waves, which is what a fitted model keeps.
"""
