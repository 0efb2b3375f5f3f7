"""What the two command lines have in common."""
