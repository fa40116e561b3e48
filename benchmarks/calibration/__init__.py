"""The error rates of the verdicts, from simulated experiments that the product's own rule reads every night."""
