"""Patterns in baskets: frequent itemsets and their rules, high-utility itemsets, and pairs chosen together."""
