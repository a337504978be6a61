"""What a column of text holds: the one set of rules for files and for data frames."""
