"""A regression forest as plain arrays, so that it is stored without a pickle and applied without scikit-learn."""

from dataclasses import dataclass

import numpy as np

TREES = 30
CHOICES = 14  # random columns that a node chooses among: with fewer, the shift of a telephone band comes out too low
_BLOCK = 4096  # rows that go down the trees together


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, numbered together. A leaf is both of its own children."""

    roots: np.ndarray  # (trees,)
    features: np.ndarray  # (nodes,) the column that each node looks at
    thresholds: np.ndarray  # (nodes,) a value above it goes to the second child
    children: np.ndarray  # (nodes, 2)
    values: np.ndarray  # (nodes,)
    depth: int

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        """(N, F) -> (N,) the mean over the trees."""
        result = np.empty(len(inputs))
        for start in range(0, len(inputs), _BLOCK):
            block = inputs[start : start + _BLOCK].astype(np.float32)
            nodes = np.tile(self.roots, (len(block), 1))
            for _ in range(self.depth):
                above = np.take_along_axis(block, self.features[nodes], 1) > self.thresholds[nodes]
                nodes = self.children.ravel()[2 * nodes + above]
            result[start : start + _BLOCK] = self.values[nodes].mean(1)
        return result


def train_forest(inputs: np.ndarray, wanted: np.ndarray, weights: np.ndarray, leaf: int) -> Forest:
    """Extremely randomised trees for (N, F) inputs and (N,) values, with at least `leaf` rows in a leaf."""
    from sklearn.ensemble import ExtraTreesRegressor

    fitted = ExtraTreesRegressor(TREES, min_samples_leaf=leaf, max_features=CHOICES, random_state=0)
    trees = [each.tree_ for each in fitted.fit(inputs, wanted, weights).estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = []
    for root, tree in zip(roots, trees, strict=True):
        own = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(own < 0, np.arange(len(own))[:, None], own))
    return Forest(
        roots.astype(np.int32),
        np.concatenate([tree.feature for tree in trees]).clip(0).astype(np.int16),
        np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
        np.concatenate(children).astype(np.int32),
        np.concatenate([tree.value.ravel() for tree in trees]).astype(np.float32),
        max(tree.max_depth for tree in trees),
    )
