"""Are the verdicts honest? Simulated experiments, read nightly by the product's own statistics and verdict rule."""
