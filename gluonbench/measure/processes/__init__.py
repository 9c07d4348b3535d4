"""Starting, asking and ending workers."""
