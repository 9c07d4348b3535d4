"""One module for each format. Those for people render a Report, and those for programs a document."""
