"""Turns fitted models and the catalogue into the files of a release."""
