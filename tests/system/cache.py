"""Keeps what takes minutes to make, outside the checkout."""

import hashlib
import os
import re
import subprocess
import tempfile
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "edge-agent-tests")
CONTROL = Path(__file__).parents[2] / "packaging/deb/control"


def made_by(name):
    """The folder that this script fills. It is made again only when the script changes, or
    the packages that the agent depends on."""
    script = Path(__file__).with_name(name)
    depends = re.sub(r"\(.*?\)| ", "", re.search("Depends: (.*)", CONTROL.read_text())[1])
    digest = hashlib.sha256(script.read_bytes() + depends.encode()).hexdigest()
    folder = CACHE / f"{script.stem}-{digest[:12]}"
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as draft:
            subprocess.run([script, Path(draft, "made"), depends], check=True)
            Path(draft, "made").rename(folder)
    return folder
