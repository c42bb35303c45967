"""A folder of Markdown notes, and the index that makes it searchable."""
