"""What a column means beyond its dtype: calendars, keys, spellings and rare labels."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ppdre import OverlapWarning
from ppdre._tables.encoding import TableEncoder

pytestmark = pytest.mark.filterwarnings("error")


def encoded(first, second, name="c", **options):
    tables = [pd.DataFrame({name: column}) for column in (first, second)]
    encoder = TableEncoder.fit(*tables, **options)
    return [pd.DataFrame(encoder.encode(t), columns=encoder.encoded_names) for t in tables]


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo", dt.timezone(dt.timedelta(hours=-5.5))])
def test_a_date_brings_its_local_weekday_season_and_hour(zone):
    moments = pd.date_range("1969-06-01", periods=900, freq="13h", tz=zone)
    rows, _ = encoded(moments, moments)
    np.testing.assert_array_equal(rows["c: Sunday"], moments.day_name() == "Sunday")
    hours, days = 2 * np.pi * moments.hour / 24, 2 * np.pi * moments.day_of_year / 365
    np.testing.assert_allclose(rows["c: time of day (sin)"], np.sin(hours), atol=1e-6)
    np.testing.assert_allclose(rows["c: season (cos)"], np.cos(days), atol=0.03)


@pytest.mark.parametrize(
    ("step", "n_dates", "cycles"),
    [
        ("YS", 30, []),
        ("MS", 30, ["season"]),
        ("D", 30, ["weekday"]),
        ("h", 30, ["time of day"]),
        ("min", 30, []),
    ],
)
def test_only_cycles_that_the_dates_can_show_are_added(step, n_dates, cycles):
    table = {"c": pd.date_range("2000-01-01", periods=n_dates, freq=step)}
    assert TableEncoder.fit(table, table).parts[0].cycles == cycles


@pytest.mark.parametrize("name", ["store_id", "StoreID", "store no.", "region_code", "zip"])
@pytest.mark.parametrize("dtype", [int, float, "Int64"])
def test_a_key_with_few_values_is_a_label(name, dtype):
    stores = pd.Series([101, 102] * 20, dtype=dtype)
    assert list(encoded(stores, stores.astype(float), name)[0]) == [f"{name}=101", f"{name}=102"]


@pytest.mark.parametrize("name", ["NO", "children_no", "paid", "lines_of_code", "key", "store_id"])
def test_quantities_stay_quantities(name):
    values = (
        np.arange(600) % 200 / (2 if name == "store_id" else 1) % (12 if name == "key" else 999)
    )
    assert list(encoded(values, values, name)[0]) == [name]


def test_an_unseen_key_is_an_unseen_label():
    table = {"store_id": [101, 102]}
    with pytest.warns(OverlapWarning, match="never saw"):
        assert TableEncoder.fit(table, table).encode({"store_id": [7]}).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("tenths", [np.arange(500) % 11, np.arange(500) // 480, np.full(500, 3)])
def test_the_noise_of_arithmetic_is_removed(tenths, dtype):
    start = np.random.default_rng(0).integers(0, 100, 500)
    noisy = ((start + tenths) / 10).astype(dtype) + np.array(0.7, dtype)
    noisy = noisy - (start / 10).astype(dtype) - np.array(0.7, dtype)
    first, second = encoded((tenths / 10).astype(dtype), noisy)
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@given(st.integers(-20, 20))
def test_noise_is_removed_at_any_scale(power):
    tenths, start = np.arange(500) % 11, np.random.default_rng(0).integers(0, 1000, 500)
    noisy = ((start + tenths) / 10 - start / 10) * 10.0**power
    first, second = encoded(tenths / 10 * 10.0**power, noisy)
    pd.testing.assert_frame_equal(first, second, check_exact=True)


@given(st.integers(1, 300), st.sampled_from([0, 0.3]), st.sampled_from([1, 1e20]))
def test_small_values_that_are_real_are_kept(decades, share_of_zeros, sentinel):
    rng = np.random.default_rng(0)
    values = 10 ** -rng.uniform(0, decades, (2, 300)) * (rng.random((2, 300)) > share_of_zeros)
    values[:, :9] = sentinel
    np.testing.assert_array_equal(encoded(*values)[0]["c"], values[0])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (["TRUE", "FALSE"], ["t", "f"]),
        ([True, False], ["Yes", "No"]),
        ([1.0, 0.0, np.nan], ["Y", "N", "NA"]),
        (["Yes", "No", "Unsure"], ["y", "n", "Unsure"]),
        (["a", None], ["a", ""]),
        (["a", "NULL"], ["a", "N/A"]),
        (["a", "NA", None], ["a", "NA", "-"]),
    ],
)
def test_two_spellings_are_one_value(first, second):
    rows = encoded(first, second, missing="indicator")
    pd.testing.assert_frame_equal(*rows)
    assert len(rows[0].drop_duplicates()) == len(first)


def test_a_mark_that_both_samples_write_is_a_label():
    assert list(encoded(["NA", "None"], ["NA", "None"])[0]) == ["c=NA", "c=None"]
    assert list(encoded(["A", "F"], ["A", "F", "0"])[0]) == ["c=0", "c=A", "c=F"]


def test_rare_labels_and_extreme_cells_are_not_kept():
    table = pd.DataFrame({"who": ["staff"] * 6 + ["Ann", "Bo"], "pay": [91_234.0] + [np.nan] * 7})
    table["day"] = pd.date_range("2024-03-05 10:11:12", periods=8)
    encoder = TableEncoder.fit(table, table, missing="indicator", min_rows=5)
    who, pay, day = encoder.parts
    assert (who.levels, pay.fill) == (["staff", "(rare labels)"], 0)
    assert pd.Timestamp(day.origin, unit="s") == pd.Timestamp("2024-01-01")
    assert encoder.encode(table)[5:, :2].tolist() == [[1, 0], [0, 1], [0, 1]]
    with pytest.warns(OverlapWarning, match="seldom or never saw, in 32 rows: 'Cy'"):
        encoder.encode(pd.concat([table] * 4).assign(who="Cy"))


def test_people_who_came_back_are_pooled_too():
    people = [f"p{k}@example.org" for k in np.random.default_rng(0).integers(0, 600, 2000)]
    rows, _ = encoded(people[:1000] + ["guest"] * 30, [*people[1000:], "guest"], min_rows=5)
    assert list(rows) == ["c=guest", "c=(rare labels)"]
