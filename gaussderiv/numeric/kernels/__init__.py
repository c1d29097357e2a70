"""The helpers of generated modules. Each module gets a copy of the source of those it uses."""
