"""Secrets are planted wherever one can come from, and looked for in all that a run shows or logs."""

from headway import HeadwayError, Project
from tests.support.sdk_plugins import override

CONFIGURATION = """
variable "from_environment" { sensitive = true }
variable "from_file" {
  type      = string
  sensitive = true
  validation {
    condition     = length(var.from_file) < 20
    error_message = "${var.from_file} is too long."
  }
}
variable "token" { ephemeral = true }
variable "fail" { default = false }

provider "indiscreet" { token = var.token }

resource "indiscreet_login" "a" {
  text     = var.from_file
  password = "hush-in-the-source"
  fail     = var.fail

  provisioner "local-exec" { command = "echo ${var.from_file} ${self.key}" }
  provisioner "local-exec" {
    command    = "echo printed $TF_VAR_from_environment; exit 1"
    on_failure = continue
  }
}

resource "terraform_data" "copy" { input = { key = indiscreet_login.a.key, other = var.from_environment } }

output "key" {
  value     = indiscreet_login.a.key
  sensitive = true
}
"""
STORY = [
    ("plan -var from_file=hush-that-is-far-too-long", 1),
    ("plan -var-file broken.tfvars", 1),
    ("plan -out=saved", 0),
    ("apply saved", 0),
    ("show", 0),
    ("output", 0),
    ("apply -auto-approve -json -var fail=true", 1),
    ("apply -auto-approve -replace=indiscreet_login.a -var from_file=hush-the-second", 0),
    ("console", 1),
    ("destroy -auto-approve", 0),
]
"""Each command, with its exit code."""
TYPED = "indiscreet_login.a.key\nterraform_data.copy.input\ntonumber(var.from_file)\n"


def test_no_secret_is_shown_or_logged(work):
    override(work, "indiscreet", "tests.support.indiscreet_provider")
    files = {
        "terraform.tfvars": 'from_file = "hush-in-a-file"',
        "broken.tfvars": 'from_file = "hush-unclosed',
    }
    work.write({"main.tf": CONFIGURATION, **files}, init=False)
    work.environment |= {"TF_VAR_from_environment": "hush-inherited", "TF_VAR_token": "hush-ephemeral"}
    work.environment |= {"TF_LOG": "TRACE", "TF_LOG_PATH": str(work.path / "log")}

    seen = {command: work.run(command, exit=code, input=TYPED) for command, code in STORY}
    events = []
    project = Project(
        work.path, environment=work.environment | {"TF_VAR_fail": "true"}, listener=events.append
    )
    try:
        project.apply(project.plan())
    except HeadwayError as failure:
        seen["exception"] = f"{failure} {failure!r}"
    seen |= {"events": "\n".join(map(repr, events)), "log": (work.path / "log").read_text()}

    assert [
        (where, line) for where, text in seen.items() for line in text.splitlines() if "hush" in line
    ] == []
    assert "waiting for (sensitive value)" in seen["events"]
    assert "Refused: (sensitive value)" in seen["exception"]
    assert "[id=login/(sensitive value)]" in seen["apply saved"]
    assert "printed (sensitive value)" in seen["apply saved"]
    for stored in "terraform.tfstate", "terraform.tfstate.backup":
        assert "hush-ephemeral" not in (work.path / stored).read_text()
