"""What `make` would install on each system."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
@pytest.mark.parametrize(("system", "pinned"), [("Linux", True), ("Darwin", False)])
def test_pytorch_is_pinned_except_on_a_mac(tmp_path, system, pinned):
    (tmp_path / "uname").write_text(f"#!/bin/sh\necho {system}\n")
    (tmp_path / "uname").chmod(0o755)
    command = ["make", "--dry-run", "-C", Path(__file__).parent.parent, "install", f"VENV={tmp_path}/venv"]
    recipe = subprocess.check_output(command, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"}, text=True)
    assert (" torch==" if pinned else " torch ") in recipe
