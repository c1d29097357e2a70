"""From scripts to a folder of generated files."""
