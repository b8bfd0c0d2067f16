"""A report's figures as sentences and tables, for every page and format alike."""
