"""Commands: recipes and jobs."""

HEADING = "Recipes and jobs"
STAGES = {
    "recipes": "demo recipe copy-recipes clean-exp",
    "sweeps": "sweep",
    "launchers": "run-local run-slurm run-tasks",
    "steps": "run-step serve-steps lock-folder gather-settings code-digest remove-results",
}
