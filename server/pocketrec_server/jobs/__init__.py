"""Work that takes a while: training, and publishing what it makes."""
