- id: gaussderiv-check
  name: Check the mathematics
  description: Tests each equation in LaTeX, Markdown, reStructuredText and notebooks at random points.
  entry: gaussderiv check
  args: [--allow-unchecked]
  language: python
  files: (?i)\.(tex|ltx|rnw|md|markdown|mdx|rmd|qmd|rst|ipynb)$
  require_serial: true  # so that a document is read once
