"""Work that one scan of a large table keeps, so that the next judges only the rows that can have changed."""
