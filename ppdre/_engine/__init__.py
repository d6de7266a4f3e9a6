"""Fits a sum of terms under any smooth loss.

`data` holds the rows and their `losses`. A `model` is a sum of `terms`, one file for each kind.
`newton` fits a model, `pursuit` grows it, `simplify` cuts it back and `export` turns it into plain
data. `settings` holds the numbers that steer them. Only `two_samples`, `wide` and `fit`, which
joins the two, know of density ratios.
"""
