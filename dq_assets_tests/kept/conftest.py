import pytest


@pytest.fixture(autouse=True)
def small_tables_keep_work(monkeypatch):
    """Several slices and batches, on tables that are quick to make."""
    monkeypatch.setattr("dq_assets.scan.findings.KEPT_FROM_BLOCKS", 1)
    monkeypatch.setattr("dq_assets.scan.kept.census.MOST_SHARE", 0.3)
    monkeypatch.setattr("dq_assets.postgres.slices.SLICE_BLOCKS", 16)
    monkeypatch.setattr("dq_assets.scan.row_sets.ADDRESSES_A_QUERY", 300)
