"""Adapters for fuzzing other stores: on local files, with no telemetry and no language model."""
