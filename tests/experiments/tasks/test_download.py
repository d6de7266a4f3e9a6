"""Downloads of made-up files from a loopback server. Nothing here reaches the real source."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from ppdre.experiments.tasks import download
from ppdre.experiments.tasks.catalogue import KnownTable, NaturalTable

CONTENTS = {"first": b"x,y\n1,2\n", "second": b"x,y\n3,4\n"}


@pytest.fixture
def served(tmp_path):
    for name, content in CONTENTS.items():
        (tmp_path / "served" / name).mkdir(parents=True)
        (tmp_path / "served" / name / f"{name}.csv").write_bytes(content)
    return tmp_path / "served"


@pytest.fixture
def folder(tmp_path, served, monkeypatch):
    """The data folder, with the catalogue and its source replaced."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    tables = {name: KnownTable("y", hashlib.sha256(c).hexdigest()) for name, c in CONTENTS.items()}
    monkeypatch.setattr(download, "TABLES", tables | {"own": KnownTable("y", "", shipped=True)})
    monkeypatch.setattr(download, "SOURCE", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(download, "NATURAL_TABLES", {})
    monkeypatch.setattr(download, "NATURAL_SOURCE", download.SOURCE)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PPDRE_DATA", str(tmp_path / "data"))
    yield tmp_path / "data"
    server.shutdown()
    server.server_close()


def held(folder):
    return {path.stem: path.read_bytes() for path in folder.iterdir()}


def test_fetches_only_what_is_missing_or_damaged(folder, served):
    download.main([])
    assert held(folder) == CONTENTS
    (folder / "first.csv").write_bytes(b"x,")
    (served / "second" / "second.csv").unlink()
    download.main([])
    assert held(folder) == CONTENTS


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(lambda p: p.write_bytes(b"other"), "SHA256"), (lambda p: p.unlink(), "404")],
)
def test_a_failure_is_named_leaves_no_file_and_spares_the_rest(folder, served, spoil, cause):
    spoil(served / "first" / "first.csv")
    with pytest.raises(SystemExit, match=f"first: .*{cause}"):
        download.main([])
    assert held(folder) == {"second": CONTENTS["second"]}


def test_natural_tables_have_a_folder_of_their_own(folder, monkeypatch):
    checksum = download.TABLES["first"].sha256
    natural = {
        "first": NaturalTable("y", checksum, numerator=1),
        "built": NaturalTable("y", "", numerator=1, prepared=True),
    }
    monkeypatch.setattr(download, "NATURAL_TABLES", natural)
    download.main([])
    assert held(folder / "natural") == {"first": CONTENTS["first"]}


def test_another_folder_comes_with_a_reminder(folder, capsys):
    download.main([str(folder / "elsewhere")])
    assert held(folder / "elsewhere") == CONTENTS
    assert "Set PPDRE_DATA=" in capsys.readouterr().out
