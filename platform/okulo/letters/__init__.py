"""Letters as PDF files: what each one says, how it is set, and the printing of one or of a whole list."""
