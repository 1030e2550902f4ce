"""Commands: recipes and jobs."""

HEADING = "Recipes and jobs"
STAGES = {
    "recipes": "demo recipe copy-recipes",
    "launchers": "run-local run-slurm run-step run-tasks lock-folder",
}
