"""Charts as Vega-Lite specifications, with sizes in pixels, and their drawing."""
