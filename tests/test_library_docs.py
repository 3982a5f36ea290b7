import re
from pathlib import Path

import pytest


@pytest.mark.parametrize("page", ["library.md", "explain-library.md"])
def test_the_examples_of_a_page_run_in_order(page):
    text = (Path(__file__).parents[1] / "docs" / page).read_text(encoding="utf-8")
    examples = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    assert examples
    names = {}
    for number, example in enumerate(examples, 1):
        exec(compile(example, f"{page}, example {number}", "exec"), names)
