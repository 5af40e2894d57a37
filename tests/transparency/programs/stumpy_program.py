"""Finds the motifs of a random walk."""

import numpy as np
import stumpy
import witness

series = np.random.default_rng(0).normal(size=200).cumsum()
witness.result("profile", stumpy.stump(series, m=10).astype(float))
witness.result("distances", stumpy.mass(series[:10], series))
