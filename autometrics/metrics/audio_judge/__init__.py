"""A judge that listens: an audio model that answers the questions of a listening test."""
