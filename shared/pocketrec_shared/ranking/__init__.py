"""The host of a release's graphs: it looks up ids, runs a graph and puts the answer into words."""
