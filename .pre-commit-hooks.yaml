- id: gaussderiv-check
  name: Check the mathematics
  description: Tests each equation in LaTeX and Markdown files at random points.
  entry: gaussderiv check
  args: [--allow-unchecked]
  language: python
  files: \.(tex|md)$
