"""From observations to estimates, differences and caveats, and from those to documents. Needs no Django."""
