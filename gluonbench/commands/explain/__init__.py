"""From a finding to its cause and its remedy."""
