import os
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers
from hypothesis.internal.constants_ast import Constants

# Hypothesis mixes in constants from whatever modules are loaded, so that its examples would change
# with the order of the tests.
providers._get_local_constants = Constants
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

PUBLIC_DATA = Path(os.environ.get("PACLEARN_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which the repository does not hold."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("PACLEARN_DATA does not name a folder of the public data sets")
    return PUBLIC_DATA
