"""From a network to its layers as cases, and the search for settings that speed it up."""
