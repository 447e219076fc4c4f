"""Which of a row's columns are the id, the text, the context and the date."""
