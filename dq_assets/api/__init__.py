"""The Python API, which `dq_assets` itself exports."""
