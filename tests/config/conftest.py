import pytest

from headway.config.load import load_config
from tests.support.trees import write_tree


@pytest.fixture
def load(tmp_path):
    return lambda text: load_config(write_tree(tmp_path, text))
