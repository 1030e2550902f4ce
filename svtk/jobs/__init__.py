"""Running jobs, here or on a cluster, and only when their results are out of date."""
