"""What a user is told when objects enter and leave the state untouched."""

AFTER = """
removed {
  from = terraform_data.old
  lifecycle { destroy = false }
}
import {
  to = terraform_data.new
  id = "abc"
}
resource "terraform_data" "new" {}
"""


def test_an_apply_names_what_it_imports_and_what_it_forgets(work):
    work.write('resource "terraform_data" "old" { count = 12 }')
    work.apply()
    work.write(AFTER, init=False)
    said = work.apply()
    assert "new: Importing... [id=abc]\nterraform_data.new: Import complete [id=abc]\n" in said
    assert "Warning: Some objects will no longer be managed" in said
    assert "  terraform_data.old[9]\n  ... and 2 more" in said
    assert list(work.state()) == ["terraform_data.new"]
