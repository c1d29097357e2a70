"""The rows of the tables in tests/cases."""

from pathlib import Path


def rows(pattern):
    files = sorted((Path(__file__).parent / "cases").glob(pattern))
    lines = (line for file in files for line in file.read_text(encoding="utf-8").splitlines())
    return [[cell.strip() for cell in s.split(" | ")] for s in lines if s and s[0] != "#"]
