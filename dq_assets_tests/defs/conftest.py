import dagster as dg
import pytest

from dq_assets_tests.defs.driving import Daemon


@pytest.fixture
def instance():
    with dg.instance_for_test(overrides={"telemetry": {"enabled": False}}) as instance:
        yield instance


@pytest.fixture
def daemon(instance):
    return Daemon(instance)
