"""The kinds of branch, each of which turns an analyser's summaries into scores, and their S-norm cohorts."""
