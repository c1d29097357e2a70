"""Kernels for PyTorch and JAX. They write to no array, and no branch depends on a value."""
