"""What happens to vectors and scores last: PLDA, normalisation and calibration."""
