"""Multiplies, reduces and indexes sparse arrays."""

import numpy as np
import sparse
import witness

dense = np.random.default_rng(0).normal(size=(12, 12))
dense[dense < 0.8] = 0
matrix = sparse.COO.from_numpy(dense)
witness.result("product", (matrix @ matrix).todense())
witness.result("sum", (matrix + matrix.T).sum(axis=0).todense())
witness.result("slice", matrix[2:9:2, 3].todense())
witness.result("compressed", matrix.asformat("gcxs") @ dense)
