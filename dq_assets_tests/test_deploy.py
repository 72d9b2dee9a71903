"""What can be checked of deploy/ without a container engine."""

from dq_assets_tests.support import ROOT


def test_the_image_gets_every_file_that_the_package_links_to():
    lines = (ROOT / "deploy/Dockerfile").read_text().splitlines()
    copied = {name for line in lines if line.startswith("COPY ") for name in line.split()[1:-1]}
    sent = {line[1:] for line in (ROOT / "deploy/Dockerfile.dockerignore").read_text().splitlines() if line[0] == "!"}
    needed = {path.resolve().relative_to(ROOT.resolve()).parts[0] for path in (ROOT / "dq_assets").rglob("*")}
    assert needed | {"pyproject.toml", "README.md"} <= copied == sent
