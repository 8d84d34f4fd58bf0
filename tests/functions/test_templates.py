import pytest

from headway.diagnostics import HeadwayError
from headway.functions import Functions
from tests.support.function_cases import evaluate


@pytest.fixture
def render(tmp_path):
    functions = Functions(tmp_path, plan_timestamp=None, applying=False)

    def render(template, vars="{}"):
        (tmp_path / "page.tftpl").write_text(template)
        return evaluate(f'templatefile("page.tftpl", {vars})', functions)

    return render


def test_a_template_may_render_itself(render):
    countdown = '${n}%{ if n > 0 } ${templatefile("page.tftpl", { n = n - 1 })}%{ endif }'
    assert render(countdown, "{ n = 31 }") == " ".join(map(str, range(31, -1, -1)))


def test_endless_recursion_is_refused_even_under_try(render):
    with pytest.raises(HeadwayError, match="more than 32 deep"):
        render('${try(templatefile("page.tftpl", {}), templatefile("page.tftpl", {}))}')


@pytest.mark.parametrize("call", ['templatefile("page.tftpl", {})', 'try(templatefile("page.tftpl", {}))'])
def test_a_recursion_that_is_too_deep_is_told_once(render, call):
    with pytest.raises(HeadwayError, match="more than 32 deep") as failure:
        render(f"${{{call}}}")
    assert str(failure.value).count("failed") == 1


def test_an_error_that_only_quotes_those_words_keeps_its_place(render):
    with pytest.raises(HeadwayError, match=r"line 1, column \d+ of the template"):
        render('${tonumber("templates render one another more than 32 deep")}')


def test_an_error_names_the_call_and_the_place_in_the_template(render):
    with pytest.raises(HeadwayError, match=r"case\.tf line 1.*line 2, column \d+ .*page\.tftpl"):
        render("fine\n  ${user.name}", "{ user = {} }")


def test_a_variable_is_missed_even_in_a_branch_that_is_not_taken(render):
    with pytest.raises(HeadwayError, match='Did you mean "name"'):
        render("%{ if false }${nmae}%{ endif }", "{ name = 1 }")


def test_an_edited_template_is_read_again(render):
    assert (render("one"), render("two")) == ("one", "two")
