"""Builds, runs and reports the benchmark."""
