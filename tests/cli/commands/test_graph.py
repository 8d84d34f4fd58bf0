"""graph, beside Terraform's."""

import re

from tests.support.actions import action, resource, trigger

FILES = {
    "main.tf": """
        variable "name" {}
        locals { id = terraform_data.a.id }
        resource "terraform_data" "a" { input = var.name }
        resource "terraform_data" "b" { input = local.id }
        resource "terraform_data" "c" { input = [terraform_data.a.id, module.m.o] }
        module "m" {
          source     = "./m"
          depends_on = [terraform_data.b]
        }
    """,
    "m/main.tf": """
        resource "terraform_data" "i" {}
        output "o" { value = terraform_data.i.id }
    """,
}


def test_both_graphs_are_terraform_s(work, lab):
    work.write(FILES)
    assert work.run("graph") == work.run("graph", cli=lab.terraform)

    def lines(text):
        """Our graph has no step that closes a provider."""
        return {line for line in text.splitlines() if '"] (close)' not in line and "[root] root" not in line}

    assert lines(work.run("graph -type=plan")) == lines(work.run("graph -type=plan", cli=lab.terraform))


def test_an_action_is_joined_to_the_resource_that_triggers_it(work):
    hooks = trigger("before_create, before_update", "early"), trigger("after_create", "late")
    work.write(action("early") + action("late") + resource(*hooks))
    assert re.findall(r'"(.*)" -> "(.*)"', work.run("graph")) == [
        ("action.local_command.late", "terraform_data.a"),
        ("terraform_data.a", "action.local_command.early"),
    ]
    work.run("plan -out=saved")
    assert 'a (invoke 2: action.local_command.late)" -> "[root] terraform_data.a"' in work.run(
        "graph -plan=saved"
    )


def test_the_graph_of_a_saved_plan_has_its_operations_in_order(work):
    main = """
        resource "terraform_data" "a" { triggers_replace = %d }
        resource "terraform_data" "b" { input = terraform_data.a.id }
    """
    work.write(main % 1, init=False)
    work.apply()
    work.write(main % 2, init=False)
    work.run("plan -out=saved")
    arrows = re.findall(
        r'"\[root\] terraform_data.(.*)" -> "\[root\] terraform_data.(.*)"', work.run("graph -plan=saved")
    )
    assert sorted(arrows) == [("a", "a (destroy)"), ("b", "a")]
    assert "Name one with -plan" in work.run("graph -type=apply", exit=1)


def test_the_arrows_of_a_cycle_are_drawn_in_red(work):
    work.write("locals {\na = local.b\nb = local.a\nc = local.a\n}", init=False)
    assert "Cycle" in work.run("graph -type=plan", exit=1)
    arrows = re.findall(r"local\.(\w).* -> .*local\.(\w)(.*)", work.run("graph -type=plan -draw-cycles"))
    assert {a + b: "red" in rest for a, b, rest in arrows} == {"ab": True, "ba": True, "ca": False}


def test_mermaid_has_the_same_boxes_and_arrows(work):
    main = 'module "m" { source = "./m" }\nresource "terraform_data" "a" { depends_on = [module.m] }'
    work.write({"main.tf": main, "m/main.tf": 'resource "terraform_data" "b" {}'}, init=False)
    assert work.run("graph -format=mermaid").splitlines() == [
        "flowchart LR",
        '  terraform_data.a["terraform_data.a"]',
        "  subgraph module.m",
        '    module.m.terraform_data.b["terraform_data.b"]',
        "  end",
        "  terraform_data.a --> module.m.terraform_data.b",
    ]
    assert '["provider[#34;terraform.io/builtin/terraform#34;]"]' in work.run(
        "graph -format=mermaid -type=plan"
    )
