"""Approximate nearest neighbours, by Faiss."""

import numpy as np

LINKS_PER_VECTOR, BUILD_BREADTH, SEARCH_BREADTH = 32, 80, 128


def nearest(queries: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """For each query, the rows of `vectors` with the highest dot products. -1 fills the places that are left."""
    import faiss

    index = faiss.IndexHNSWFlat(vectors.shape[1], LINKS_PER_VECTOR, faiss.METRIC_INNER_PRODUCT)
    index.hnsw.efConstruction, index.hnsw.efSearch = BUILD_BREADTH, max(SEARCH_BREADTH, count)
    index.add(vectors)
    _, rows = index.search(queries, count)
    return rows
