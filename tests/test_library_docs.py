import re
from pathlib import Path

REFERENCE = Path(__file__).parents[1] / "docs" / "reference.md"


def test_the_examples_of_the_library_run_in_order():
    section = REFERENCE.read_text(encoding="utf-8").split("\n## The library\n")[1].split("\n## ")[0]
    examples = re.findall(r"^```python\n(.*?)^```", section, re.DOTALL | re.MULTILINE)
    assert examples
    names = {}
    for number, example in enumerate(examples, 1):
        exec(compile(example, f"the library's example {number}", "exec"), names)
