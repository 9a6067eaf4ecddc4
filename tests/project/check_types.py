"""One run of mypy over the source, the examples and the docs' Python: `python -m ...`."""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

os.chdir(Path(__file__).parents[2])
source = tomllib.loads(Path("pyproject.toml").read_text())["tool"]["mypy"]["files"]

with tempfile.TemporaryDirectory() as folder:
    for page in [*Path().glob("*.md"), *Path().glob("*/*.md"), *Path().glob("docs/*/*.md")]:
        text = page.read_text()
        for block in re.finditer(r"(?<=```python\n).*?(?=```)", text, re.DOTALL):
            above = text.count("\n", 0, block.start())  # An error then names the page's line.
            name = re.sub(r"\W", "_", f"{page}_{above}")
            Path(folder, f"{name}.py").write_text("\n" * above + block[0])
    paths = [*source, "examples", "tests/project/typed_program.py", folder]
    sys.exit(subprocess.call([sys.executable, "-m", "mypy", *paths]))
