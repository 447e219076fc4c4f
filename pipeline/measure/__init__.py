"""Probes, evaluations and reports."""
