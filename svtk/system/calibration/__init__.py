"""From the branches' scores and each side's quality measures to a calibrated log-likelihood ratio."""
