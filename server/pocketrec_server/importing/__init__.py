"""Users' files: one reader turns any of them into checked rows, for the database, a dataset or a list of queries."""
