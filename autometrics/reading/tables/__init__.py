"""Streaming CSV, TSV, JSON Lines, Excel sheets and plain lines, as people and spreadsheets save them."""
