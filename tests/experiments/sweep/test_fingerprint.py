import importlib
import sys

import pytest

from ppdre.experiments.sweep import fingerprint
from ppdre.experiments.sweep.record import SweepError

FILES = {
    "kit/__init__.py": "from .first import First\nfrom .second import Second\n",
    "kit/first.py": "class First:\n    def fit(self):\n        from .helper import RATE\n",
    "kit/second.py": "import scipy.linalg\nclass Second:\n    pass\n",
    "kit/helper.py": "RATE = 1\n",
    "kit_user.py": "from kit import First\nclass Mine(First):\n    pass\n",
    "kit_whole.py": "import kit\nclass Mine:\n    pass\n",
    "kit_line.py": "from fake_parts import Line\nclass Mine(Line):\n    pass\n",
}


def _forget():
    for name in ("code_of", "source_digest", "_imports", "_re_exports"):
        getattr(fingerprint, name).cache_clear()
    importlib.invalidate_caches()


@pytest.fixture
def edit(tmp_path, monkeypatch):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
        _forget()

    monkeypatch.syspath_prepend(tmp_path)
    for name, text in FILES.items():
        write(name, text)
    yield write
    for module in [name for name in sys.modules if name.split(".")[0].split("_")[0] == "kit"]:
        del sys.modules[module]
    _forget()


def _digest(target):
    return fingerprint.code_of((target,)).digest


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("kit/helper.py", "RATE = 2\n", True),
        ("kit/helper.py", '"""Explained."""\n\nRATE = (1)  # and commented\n', False),
        ("kit/second.py", "class Second:\n    changed = True\n", False),
    ],
)
def test_only_the_code_in_use_counts(edit, name, text, counts):
    before = _digest("kit_user.Mine")
    edit(name, text)
    assert (_digest("kit_user.Mine") != before) is counts


@pytest.mark.parametrize(
    ("more", "sources"),
    [
        ("def other():\n    return Second\n", {"kit.helper"}),
        ("RATE = 2 * RATE\n", {"kit_front", "kit.helper", "kit.second"}),
        ("RATE += 1\n", {"kit_front", "kit.helper", "kit.second"}),
        ("from math import pi as RATE\n", {"kit_front", "kit.helper", "kit.second"}),
    ],
)
def test_a_module_that_only_passes_a_name_on_does_not_count(edit, more, sources):
    edit("kit_front.py", f"from kit.helper import RATE\nfrom kit import Second\n{more}")
    edit("kit_back.py", "from kit_front import RATE\nclass Mine:\n    pass\n")
    assert set(fingerprint.code_of(("kit_back.Mine",)).sources) == {"kit_back", *sources}


def test_importing_a_whole_package_depends_on_all_of_it(edit):
    code = fingerprint.code_of(("kit_whole.Mine",))
    assert set(code.sources) == {"kit_whole", "kit", "kit.first", "kit.second", "kit.helper"}
    assert code.versions == {"scipy": importlib.metadata.version("scipy")}


def test_changed_code_runs_afresh_unless_reuse_is_asked_for(bench, edit):
    mine = "method.estimator._target_=kit_line.Mine"
    bench.run(mine)
    edit("kit_line.py", FILES["kit_line.py"] + "CHANGED = True\n")
    assert bench.run(mine, "reuse=same_config")
    assert not bench.started
    assert bench.run(mine)
    assert len(bench.started) == 1


def test_job_refuses_code_that_changed_after_its_sweep_began(bench, edit, capfd):
    mine = "method.estimator._target_=kit_line.Mine"
    bench.run(mine)
    (bench.desk / "kit_line.py").write_text(FILES["kit_line.py"] + "CHANGED = True\n")
    fingerprint.source_digest.cache_clear()  # as in a worker that starts later
    assert not bench.run(mine, "seed=1")
    assert not bench.started
    assert "kit_line has changed" in capfd.readouterr().err


def test_class_without_the_interface_is_refused(bench, edit):
    with pytest.raises(SweepError, match="needs fit"):
        bench.run("method=plain", "method.estimator._target_=kit.Second")
