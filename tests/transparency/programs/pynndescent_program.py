"""Builds a graph of nearest neighbours."""

import numpy as np
import pynndescent
import witness

points = np.random.default_rng(0).normal(size=(200, 8)).astype(np.float32)
index = pynndescent.NNDescent(points, n_neighbors=5, random_state=0, n_jobs=1)
neighbours, distances = index.neighbor_graph
witness.result("neighbours", neighbours)
witness.result("distances", distances)
