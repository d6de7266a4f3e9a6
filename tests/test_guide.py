import re
from pathlib import Path

import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]


def run_examples(page):
    """Run a page's Python blocks in order, and return the names that they define."""
    examples = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    for number, example in enumerate(examples, start=1):
        exec(compile(example, f"example {number} of {page.name}", "exec"), names)
    return names


@pytest.mark.filterwarnings("error::ppdre.OverlapWarning")
def test_the_guides_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_examples(ROOT / "docs" / "guide.md")
    pyplot.close("all")
    assert {path.name for path in tmp_path.iterdir()} == {"smoking.png"}
    assert names["curve"](-30) > names["curve"](0)


@pytest.mark.filterwarnings("error::ppdre.OverlapWarning")
@pytest.mark.parametrize("page", ["README.md", "docs/logistic-ppdre.md"])
def test_a_first_example_finds_its_shift(page):
    assert run_examples(ROOT / page)["model"].n_factors_ > 0
