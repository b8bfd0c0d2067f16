"""Reading a batch: a folder or zip with a table of items and a folder of audio for each system."""
