import numpy as np
import pytest

from hushrules.statistics.clear import ClearCalculator


@pytest.fixture
def openings(monkeypatch):
    """Of a job in the clear, as its ledger would have them."""
    ledger, reveal = [], ClearCalculator.open

    async def tapped(calculator, kind, about, secret):
        values = await reveal(calculator, kind, about, secret)
        ledger.append((kind, about, np.asarray(values).tolist()))
        return values

    def of(job, study, sites):
        ledger.clear()
        job(study, sites)
        return list(ledger)

    monkeypatch.setattr(ClearCalculator, "open", tapped)
    return of
