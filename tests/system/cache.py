"""Keeps what takes minutes to make, outside the checkout."""

import hashlib
import os
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "edge-agent-tests")


def made_by(name):
    """The folder that this script fills. It is made again only when the script changes."""
    script = Path(__file__).with_name(name)
    folder = CACHE / f"{script.stem}-{hashlib.sha256(script.read_bytes()).hexdigest()[:12]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            subprocess.run([script, Path(draft, "made")], check=True)
            Path(draft, "made").rename(folder)
    return folder
