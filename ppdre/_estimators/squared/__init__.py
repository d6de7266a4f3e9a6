"""The kernels of PPDRE, which is fitted under the squared loss."""
