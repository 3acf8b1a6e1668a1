"""Some of the generator's constants size arrays in the C. A comment names each one's twin."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
TWIN = re.compile(r"constexpr \w+ \w+ = (\d+); +// ([A-Z_]+) in (\S+)")


def enumerator(name, file):
    """Its definition may use others from the same folder, or its namesake in runtime/."""
    folders = [file.parent, ROOT / "runtime" / file.parent.name]
    text = "".join(path.read_text() for path in [file, *(h for f in folders for h in f.glob("*.h"))])
    definition = re.search(rf"\b{name} = ([^,}}]+)", text)[1]
    return eval(re.sub(r"[A-Z_]+", lambda other: str(enumerator(other[0], file)), definition))


def test_the_generator_and_the_c_agree():
    sources = [*ROOT.glob("generator/**/*.cpp"), *ROOT.glob("generator/**/*.h")]
    twins = [found for source in sources for found in TWIN.findall(source.read_text())]
    assert len(twins) > 10
    for value, name, file in twins:
        assert enumerator(name, ROOT / file) == int(value), name
