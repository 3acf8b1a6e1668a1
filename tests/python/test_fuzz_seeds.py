import subprocess
import sys
from pathlib import Path

FUZZ = Path(__file__).parent.parent / "fuzz"


def test_every_fuzzer_gets_seeds(tmp_path):
    subprocess.run([sys.executable, FUZZ / "seeds.py", tmp_path / "seeds"], check=True)
    assert {folder.name for folder in tmp_path.glob("seeds/*")} == {path.stem for path in FUZZ.glob("*.cpp")}
