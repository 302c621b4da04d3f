"""Runs that list different rows give the numbers of a full matrix, without taking its room."""

import tracemalloc

import numpy as np
import pytest
from many_runs import tables
from profwalk.analysis.views.query import Query
from profwalk.analysis.views.ragged import Ragged
from profwalk.model.statistics import Samples
from support import rows, study_of


@pytest.mark.parametrize("is_missing_zero", [False, True])
def test_quantiles_are_those_of_the_full_matrix(is_missing_zero):
    generator = np.random.default_rng(0)
    matrix = generator.integers(-3, 9, (21, 60)).astype(float)
    is_listed = generator.random(matrix.shape) < np.linspace(0, 1, 60)
    is_listed[0] = True
    columns = [{"self": values[listed]} for values, listed in zip(matrix, is_listed, strict=True)]
    ragged = Ragged(columns, np.nonzero(is_listed)[1], is_listed.sum(axis=1).tolist(), 60)
    full = np.where(is_listed, matrix, 0 if is_missing_zero else np.nan)
    for items, block in ragged.blocks("self"):
        samples = Samples(block, 21 - ragged.listings[items] if is_missing_zero else None)
        for share in (0, 0.5, 0.95, 1):
            assert samples.quantile(share) == pytest.approx(np.nanquantile(full[:, items], share, axis=0))
        centre = samples.quantile(0.5)
        assert samples.deviation(centre) == pytest.approx(1.4826 * np.nanmedian(abs(full[:, items] - centre), 0))


def test_room_grows_with_the_number_of_tables_and_not_with_its_square():
    def peak(count):
        study = study_of(tables(count, operators=1))
        tracemalloc.start()
        assert len(study.view(Query(tuple(range(count)), "function")).table) == count + 1
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(400) < 5 * peak(100)


def test_a_study_that_has_grown_reuses_its_runs_and_gives_the_numbers_of_a_new_one():
    study, whole = study_of(tables(3)), study_of(tables(5))
    before, scope = study.view(Query((0, 1, 2), "function")), Query((0, 1, 2, 3, 4), "function")
    after = study.extended(whole.runs[3:]).view(scope)
    assert after.pooled[:3] == before.pooled
    assert rows(after.table) == rows(whole.view(scope).table)
