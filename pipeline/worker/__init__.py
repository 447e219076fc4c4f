"""Claim, converse, write."""
