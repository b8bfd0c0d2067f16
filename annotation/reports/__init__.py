"""A study's rows read as observations, and its reports kept for each state of the study."""
