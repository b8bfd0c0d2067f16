"""What goes wrong in a system's speech, from the transcripts and the audio that error rates already have."""
