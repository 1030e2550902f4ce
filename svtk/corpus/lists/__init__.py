"""Reading NIST-style enrolment lists, trial lists and keys into a data set."""
