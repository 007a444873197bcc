"""Expression matrices and scans: what they are, where they come from, and checks on them."""
