from xml.etree import ElementTree

from typer.testing import CliRunner

from dq_assets.cli.main import build_app


def check(*arguments):
    """`dq check`, in this process."""
    return CliRunner().invoke(build_app("check"), ["check", *arguments], catch_exceptions=False)


def gate(*arguments):
    """The exit code, having made sure that the JUnit report says the same."""
    done = check(*arguments, "--format", "junit")
    root = ElementTree.fromstring(done.stdout_bytes)
    errors, failures = (len(list(root.iter(tag))) for tag in ("error", "failure"))
    assert (int(root.get("errors")), int(root.get("failures"))) == (errors, failures)
    assert done.exit_code == (2 if errors else 1 if failures else 0), done.output
    return done.exit_code
