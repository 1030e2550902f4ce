"""Commands for SVMs."""

HEADING = "SVMs"
STAGES = {"training": "train-svm train-fsvm merge-svms"}
