"""The files of a release: the model, the catalogue and a private profile."""
