"""Tables of other libraries give what the same table gives in pandas."""

import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ppdre import LogisticPPDRE
from ppdre._tables.encoding import TableEncoder

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = {
    "size": [1.5, None, 4.5],
    "color": ["red", "blue", "red"],
    "new": [True, False, True],
    "day": [dt.date(2024, 1, day) for day in (1, 3, 2)],
}
ENCODED = [[1.5, 0, 0, 1, 1, 0], [3, 1, 1, 0, 0, 2], [4.5, 0, 0, 1, 1, 1]]
LIBRARIES = {
    "polars": pl.DataFrame,
    "polars categories": lambda data: pl.DataFrame(data).cast({"color": pl.Categorical}),
    "pyarrow": pa.table,
    "record batch": pa.record_batch,
    "records": lambda data: pd.DataFrame(data).to_records(index=False),
    "bytes": lambda data: pd.DataFrame(data).to_records(False, {"color": "S4", "size": ">f8"}),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_columns_are_matched_by_name_with_their_types(library):
    table, backwards = map(LIBRARIES[library], (COLUMNS, dict(reversed(COLUMNS.items()))))
    encoder = TableEncoder.fit(table, backwards, missing="indicator")
    assert encoder.columns == list(COLUMNS)
    for given in (table, backwards, pd.DataFrame(COLUMNS)):
        assert encoder.encode(given).tolist() == ENCODED


@pytest.mark.parametrize("series", [pl.Series, pa.array, lambda cells: pa.chunked_array([cells])])
def test_a_series_is_one_column(series):
    colors = series(COLUMNS["color"])
    encoder = TableEncoder.fit(pl.Series("before", ["red", "blue"]), colors)
    assert encoder.encoded_names == ["before=blue", "before=red"]
    assert encoder.encode(colors).tolist() == [[0, 1], [1, 0], [0, 1]]


def test_reordered_polars_columns_are_no_shift():
    rows = np.random.default_rng(0).normal([0, 50], size=(400, 2))
    table = pl.DataFrame(rows, schema=["a", "b"])
    backwards = table[200:].select("b", "a")
    model = LogisticPPDRE(random_state=0).fit(table[:200], backwards)
    np.testing.assert_allclose(model.predict(backwards), 1, atol=0.2)
    pd.testing.assert_frame_equal(model.transform(backwards), model.transform(table[200:]))


def test_what_is_no_table_yet_is_refused():
    with pytest.raises(ValueError, match=r"lazy table.*collect"):
        TableEncoder.fit(pl.LazyFrame(COLUMNS), COLUMNS)
    with pytest.raises(ValueError, match="'xy' of numerator must hold one value"):
        TableEncoder.fit(np.zeros(3, [("xy", float, 2)]), COLUMNS)
