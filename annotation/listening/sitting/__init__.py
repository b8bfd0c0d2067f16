"""The rater's path: joining, trials, and what the browser is told."""
