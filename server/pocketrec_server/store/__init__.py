"""The database. All SQL is here: other packages open a transaction on a `Store` and pass it to these modules."""
