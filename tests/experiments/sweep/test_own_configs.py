"""The examples of docs/extending.md, run as written."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

PAGE = Path(__file__).parents[3] / "docs" / "extending.md"


def test_own_estimator_task_and_table_appear_in_the_report(tmp_path):
    page = PAGE.read_text(encoding="utf-8")
    for name, text in re.findall(r"`(mine/\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    houses = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["area", "age"])
    houses.assign(price=houses["area"] - houses["age"]).to_csv(tmp_path / "houses.csv", index=False)

    commands = re.search(r"ppdre-bench -m --config-dir mine profile=smoke .*\n.*", page)[0]
    for program, *arguments in map(shlex.split, commands.splitlines()):
        one_job = ["jobs=1"] if program == "ppdre-bench" else []
        command = [Path(sys.executable).with_name(program), *arguments, *one_job]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    assert "Shifted mean" in done.stdout
    table = pd.read_csv(tmp_path / "results" / "smoke" / "table3_nmse.csv")
    mine = table[table["label"] == "Shifted mean"].set_index("task")["mean"]
    assert set(mine.index) == {"my_table"}
    assert 0 < mine["my_table"] < 1
    recovery = pd.read_csv(tmp_path / "results" / "smoke" / "recovery_rmsle.csv")
    errors = recovery.pivot(index="setting", columns="method", values="mean")
    assert list(errors.index) == ["d=1", "d=3"]
    assert (errors["my_ratio"] < errors["unweighted"]).all()
