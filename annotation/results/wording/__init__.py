"""Results as sentences and tables, for every page and format alike."""
