"""A report as a file, a chart or a terminal's text."""
