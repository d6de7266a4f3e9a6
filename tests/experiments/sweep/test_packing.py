from hypothesis import given
from hypothesis import strategies as st

from ppdre.experiments.sweep.forecast import Cost
from ppdre.experiments.sweep.packing import Request, arrange

MOST = Request(730, 18)
USUAL = {"threads": 1, "most": MOST, "pack_minutes": 20, "max_size": 1001, "parallelism": 128}
COSTS = st.none() | st.builds(Cost, st.floats(0, 50_000), st.floats(100, 17_000))


@given(st.lists(COSTS, max_size=40), st.integers(1, 12), st.integers(1, 50))
def test_each_cell_has_one_job_that_is_large_enough_and_fits_the_limits(costs, size, parallelism):
    arrays = arrange(costs, **USUAL | {"max_size": size, "parallelism": parallelism})
    placed = [index for array in arrays for pack in array.packs for index in pack.cells]
    assert sorted(placed) == list(range(len(costs)))
    assert sum(array.parallelism for array in arrays) <= max(parallelism, len(arrays))
    for (minutes, memory_gb), packs, _ in arrays:
        assert (len(packs) <= size, minutes <= 730, memory_gb <= 18) == (True, True, True)
        for own in ([costs[index] for index in pack.cells] for pack in packs):
            if None in own:
                assert (len(own), (minutes, memory_gb)) == (1, MOST)
            else:
                assert 60 * minutes >= min(3 * sum(c.core_seconds for c in own), 60 * 730)
                assert 1024 * memory_gb > max(cost.memory_mb for cost in own)


def test_many_short_cells_make_one_array_of_small_jobs():
    *_, array = sorted(arrange([Cost(16, 600)] * 8745, **USUAL), key=lambda a: len(a.packs))
    assert (array.request, len(array.packs)) == (Request(128, 2), 128)


def test_unknown_cells_are_split_into_arrays_that_fit():
    assert [len(a.packs) for a in arrange([None] * 8745, **USUAL)] == [1001] * 8 + [737]
