"""Puts steps into words, and shows one chain on its own."""

from gaussderiv.explaining.plain import to_data, to_notebook, to_terminal

__all__ = ["to_data", "to_notebook", "to_terminal"]
