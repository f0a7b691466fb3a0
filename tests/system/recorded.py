"""Bytes recorded from NoderaMC's programs. A test that needs them is skipped where they are absent."""
import json
import os
from pathlib import Path

import pytest
from lab import ROOT

VECTORS = Path(os.environ.get("PORTHOLE_VECTORS", ROOT.parent / "shared/vectors"))


def load(name):
    if not VECTORS.is_dir():
        pytest.skip(f"no vectors in {VECTORS}")
    text = (VECTORS / name).read_text()
    return [json.loads(line) for line in text.splitlines()] if name.endswith("l") else json.loads(text)


def named(name, key):
    return next(bytes.fromhex(each["hex"]) for each in load(name) if each["name"] == key)
