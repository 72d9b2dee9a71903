"""`dq rows`, and errors that any command can meet."""

import json
import sys
from unittest import mock

import pytest

from dq_assets.cli import main
from dq_assets_tests.support import dq, rule


def test_a_pipe_gets_values_unchanged_and_a_file_gets_no_formula(db, tmp_path):
    db.fill("text", ["=1+1", "+49 30"])
    db.write_rules(rule("t", "v", "format", "email"))
    assert dq("rows", "2").stdout == "id,v\n0,=1+1\n1,+49 30\n"
    assert json.loads(dq("rows", "2", "--format", "json").stdout)[0] == {"id": "0", "v": "=1+1"}
    assert dq("rows", "2", "--output", "rows.csv").returncode == 0
    assert (tmp_path / "rows.csv").read_text("utf-8-sig") == "id,v\n0,'=1+1\n1,'+49 30\n"
    assert "exists" in dq("rows", "2", "--output", "rows.csv").stderr
    assert "Run `dq run` first" in dq("rows", "2", "--load").stderr


def test_running_out_of_memory_is_a_sentence_and_exit_2(db, monkeypatch, capsys):
    db.fill("int", [1])
    db.write_rules(rule("t", "v", "null"))
    monkeypatch.setattr(sys, "argv", ["dq", "check"])
    with (
        mock.patch("dq_assets.scan.counting.sweep", side_effect=MemoryError),
        mock.patch.multiple(main, gc=mock.DEFAULT, signal=mock.DEFAULT, atexit=mock.DEFAULT),
        pytest.raises(SystemExit) as stopped,
    ):
        main.main()
    assert (stopped.value.code, capsys.readouterr().err.startswith("This machine ran out of memory")) == (2, True)
