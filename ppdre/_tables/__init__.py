"""From files and frames to encoded columns. This layer knows no estimator."""
