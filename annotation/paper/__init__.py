"""The gate and the paper's table, from studies and from the JSON that the commands write."""
