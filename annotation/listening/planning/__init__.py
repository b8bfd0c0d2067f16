"""Who rates what, and in which order. Pure functions of a design, a pool of clips and a seed."""
