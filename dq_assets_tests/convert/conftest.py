import pytest

from dq_assets_tests.convert.verdicts import FILES


@pytest.fixture
def shop(db):
    db.sql((FILES / "shop.sql").read_text(encoding="utf-8"))
    db.sql("CREATE VIEW buyers AS SELECT * FROM customers")
    return db
