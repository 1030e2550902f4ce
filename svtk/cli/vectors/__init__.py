"""Commands for supervectors, projections and PLDA."""

HEADING = "Vectors, projections and PLDA"
STAGES = {
    "supervectors": "make-supervectors normalise-length taylor-orders",
    "projections": "train-lda train-nap train-wccn apply-projection",
    "plda": "train-whitening train-plda adapt-plda convert-plda",
}
