"""Mistakes that show without any instance."""

import pytest

from headway import HeadwayError
from tests.support.builtin_project import project_of

CALLS = """
module "counted" {
  source = "./m"
  count  = 0
}
module "keyed" {
  source   = "./m"
  for_each = {}
}
output "o" { value = %s }
-- m/main.tf
output "id" { value = "x" }
"""


@pytest.mark.parametrize("use", ["module.counted[*].NAME", 'module.keyed["a"].NAME'])
def test_a_repeated_module_has_only_the_outputs_that_it_declares(tmp_path, use):
    project_of(tmp_path, CALLS % use.replace("NAME", "id")).validate()
    with pytest.raises(HeadwayError, match="Unsupported attribute"):
        project_of(tmp_path, CALLS % use.replace("NAME", "typo")).validate()
