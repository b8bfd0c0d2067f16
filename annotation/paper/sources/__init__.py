"""Reading each SOURCE: a study, or the JSON that `score`, `analyze` or `bench` wrote."""
