"""The statistics: pure functions of arrays, with any leading axes. What cannot be computed is NaN.

The same code serves one typed comparison, every segment of a night, and a simulation of many runs and nights.
docs/method.md gives the formulas.
"""
