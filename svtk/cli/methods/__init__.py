"""Commands: features, GMMs, vectors and SVMs."""

HEADING = "Features, GMMs, vectors and SVMs"
STAGES = {
    "features": "extract-features contaminate",
    "gmm": "train-ubm acc-ubm-stats update-ubm convert-ubm map-adapt",
    "vectors": "make-supervectors normalise-length taylor-orders",
    "projections": "train-lda train-nap train-wccn apply-projection",
    "svm": "train-svm train-fsvm merge-svms",
    "score": "score",
}
