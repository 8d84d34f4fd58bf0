import pytest

from headway.values.versions import Constraints, Version


@pytest.mark.parametrize(
    ("text", "allowed", "refused"),
    [
        ("1.2", ["1.2.0"], ["1.2.1", "1.2.0-beta", "1.2.0+other"]),
        ("!= 1.2.0", ["1.2.1", "0.1.0"], ["1.2.0"]),
        (">= 1.2.0, < 2", ["1.2.0", "1.10.0"], ["1.1.9", "2.0.0", "2.0.0-rc1", "1.5.0-rc1"]),
        ("> 3", ["3.0.1"], ["3.0.0"]),
        ("<= 3", ["3.0.0"], ["3.0.1"]),
        ("~> 1.0.4", ["1.0.4", "1.0.10"], ["1.0.3", "1.1.0"]),
        ("~> 1.2", ["1.2.0", "1.9.3"], ["1.1.0", "2.0.0"]),
        ("~>1", ["1.0.0", "1.9.0"], ["0.9.0", "2.0.0"]),
        ("= 2.0.0-beta1", ["2.0.0-beta1"], ["2.0.0", "2.0.0-beta2"]),
        (">= 2.0.0-beta1", ["2.0.0"], ["2.0.0-beta1", "2.0.0-beta2"]),
        (">= 1.0, 2.0.0-beta1", ["2.0.0-beta1"], ["1.0.0"]),
        (">= 2.0, 2.0.0-beta1", [], ["2.0.0-beta1", "2.0.0"]),
    ],
)
def test_what_constraints_allow(text, allowed, refused):
    constraints = Constraints.parse(text)
    assert [each for each in allowed + refused if constraints.allows(Version.parse(each))] == allowed


def test_no_constraint_allows_any_release_but_no_prerelease():
    assert Constraints().allows(Version.parse("0.0.1"))
    assert not Constraints().allows(Version.parse("1.0.0-rc1"))


def test_versions_sort_by_number_and_prereleases_come_first():
    ordered = ["1.0.0-a", "1.0.0-a.2", "1.0.0-a.11", "1.0.0-a.b", "1.0.0-b", "1.0.0", "1.2.0", "1.10.0"]
    assert [str(each) for each in sorted(map(Version.parse, reversed(ordered)))] == ordered


@pytest.mark.parametrize(
    ("text", "as_tofu_locks_it"),
    [
        ("= 03.3", "3.3.0"),
        ("~> 3, ~> 3.0", "~> 3.0"),
        ("~> 3.0-a", "~> 3.0-a"),
        ("3.3.0+b, >=3.3.0+a, >3.3.0-a", "> 3.3.0-a, >= 3.3.0+a, 3.3.0+b"),
        (
            "~>3.3.0, ~> 3.3, <= 3.3, >=3.3, 3.3.0, < 3.4, >3.2, != 3.4, ~> 3.0",
            "~> 3.0, > 3.2.0, >= 3.3.0, 3.3.0, ~> 3.3.0, ~> 3.3, <= 3.3.0, < 3.4.0, != 3.4.0",
        ),
    ],
)
def test_the_normal_form(text, as_tofu_locks_it):
    assert str(Constraints.parse(text)) == as_tofu_locks_it


@pytest.mark.parametrize("text", ["", "latest", "3.x", "3.3.0.0", ">=3 <4", "=> 3", "3.3.0,", "^1.2", "٣"])
def test_what_is_no_constraint_is_refused_with_an_example(text):
    with pytest.raises(ValueError, match="is written like"):
        Constraints.parse(text)
