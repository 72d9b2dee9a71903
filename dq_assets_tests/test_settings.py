"""Values in `.env` are taken as written."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from dq_assets.settings import load_settings

URL = "postgresql://dq:pa${x}ss%21@db/shop"
DEFINITIONS = """
from pathlib import Path
import dagster as dg
from dq_assets.settings import load_settings

Path("seen").write_text(load_settings().database_url.get_secret_value())
defs = dg.Definitions()
"""


@pytest.fixture(autouse=True)
def env_file(clean_environment):
    Path(".env").write_text(f'DQ_DATABASE_URL={URL}\nDQ_TEAMS_URL="key${{x}}word"\n', encoding="utf-8-sig")


def test_nothing_is_expanded_and_secrets_are_hidden_as_written():
    settings = load_settings()
    assert (settings.text_of("database_url"), settings.text_of("teams_url")) == (URL, "key${x}word")
    assert settings.redact("pa${x}ss%21, pa${x}ss! and key${x}word") == "***, *** and ***"


def test_the_environment_still_overrides_the_file():
    os.environ["DQ_DATABASE_URL"] = "postgresql://dq:other@db/shop"
    assert load_settings().text_of("database_url") == "postgresql://dq:other@db/shop"


def test_dagsters_own_command_does_not_bring_the_expansion_back():
    Path(".env").write_text(f"DQ_DATABASE_URL={URL}\n")
    Path("probe.py").write_text(DEFINITIONS)
    subprocess.run([sys.executable, "-m", "dagster", "job", "list", "-f", "probe.py"], check=True, timeout=240)
    assert Path("seen").read_text() == URL
