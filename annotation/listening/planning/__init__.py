"""Who rates what, and in which order. Pure functions of a pool of clips and a seed."""
