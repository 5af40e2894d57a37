"""Embeds three clusters in the plane."""

import numpy as np
import umap
import witness

generator = np.random.default_rng(0)
points = np.concatenate([generator.normal(centre, 1, (40, 8)) for centre in (0, 5, 10)])
model = umap.UMAP(n_neighbors=8, n_epochs=20, init="random", random_state=0, n_jobs=1)
witness.result("embedding", model.fit_transform(points))
witness.result("new points", model.transform(points[:5] + 0.1))
