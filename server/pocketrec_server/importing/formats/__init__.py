"""Each kind of source, read into cells of text. Nothing here knows what a cell means."""
