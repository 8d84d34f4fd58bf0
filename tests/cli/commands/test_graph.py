"""graph, beside Terraform's."""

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


def test_other_graphs_are_refused_by_name(work):
    assert "does not support graph -type=apply" in work.run("graph -type=apply", exit=1)
