"""Whatever a test makes is destroyed, or else named and kept in a state file."""

import json
import signal
import time

DEMO = 'terraform {\n  required_providers {\n    demo = { source = "headway/demo" }\n  }\n}\n'
DISK = DEMO + 'variable "name" {}\nresource "demo_disk" "d" { name = var.name }\n'
MAIN_RUN = 'run "main" {\n  variables { name = "main" }\n}\n'
SETUP_RUN = 'run "setup" {\n  module { source = "./setup" }\n  variables { name = "setup" }\n}\n'


def calls(work, cloud="cloud"):
    return work.lines(f"{cloud}/calls.log")


def waiting_module(*, when):
    """A disk, and after it a command that waits until the file `go` exists."""
    return f"""{DISK}
resource "terraform_data" "slow" {{
  input = demo_disk.d.id
  provisioner "local-exec" {{
    when    = {when}
    command = "echo >> waiting; while [ ! -e go ]; do sleep 0.05; done"
  }}
}}
"""


def wait_for(work, times):
    deadline = time.monotonic() + 60
    while len(work.lines("waiting")) < times:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_states_are_destroyed_last_first_even_after_an_error(work):
    broken = 'run "broken" {}\nrun "never" {}\n'
    work.write(
        {"main.tf": DISK, "setup/main.tf": DISK, "a.tftest.hcl": SETUP_RUN + MAIN_RUN + broken}, init=False
    )
    assert work.run("test", exit=1).endswith("Failure! 2 passed, 1 failed, 1 skipped.\n")
    assert calls(work) == ["create setup", "create main", "delete main", "delete setup"]
    assert not list(work.path.glob("*.tfstate*"))


def test_what_cannot_be_destroyed_is_named_and_can_be_destroyed_later(work):
    files = {"main.tf": DISK, "setup/main.tf": DISK, "a.tftest.hcl": SETUP_RUN + MAIN_RUN}
    work.write(files | {"cloud/fail": "delete main\n", "errored_test.tfstate": "earlier"}, init=False)
    output = work.run("test", exit=1)
    assert "a.tftest.hcl/main, and they need to be cleaned up manually:\n  - demo_disk.d\n" in output
    assert "errored_test.2.tfstate" in output
    assert work.lines("errored_test.tfstate") == ["earlier"]
    assert calls(work)[-1] == "delete setup"

    (work.path / "cloud/fail").unlink()
    (work.path / "errored_test.2.tfstate").rename(work.path / "terraform.tfstate")
    work.run("destroy -auto-approve -var name=main")
    assert calls(work)[-1] == "delete main"


def test_ctrl_c_skips_the_rest_and_cleans_up(work):
    work.write(
        {"main.tf": waiting_module(when="create"), "a.tftest.hcl": MAIN_RUN + 'run "next" {}'}, init=False
    )
    with work.start("test") as process:
        wait_for(work, 1)
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=60)
    assert process.returncode == 1
    assert "Interrupt received" in output and 'run "next"... skip' in output
    assert calls(work) == ["create main", "delete main"]


def test_the_cleanup_outlasts_one_signal_and_a_second_saves_what_is_left(work):
    work.write({"main.tf": waiting_module(when="destroy"), "a.tftest.hcl": MAIN_RUN}, init=False)
    with work.start("test -json") as process:
        for times in (1, 2):
            wait_for(work, times)
            process.send_signal(signal.SIGTERM)
        output, _ = process.communicate(timeout=60)
    (left,) = [
        line["test_cleanup"] for line in map(json.loads, output.splitlines()) if "test_cleanup" in line
    ]
    assert process.returncode == 1
    assert [each["instance"] for each in left["failed_resources"]] == ["demo_disk.d", "terraform_data.slow"]
    assert "disk-" in (work.path / left["state_file"]).read_text()


def test_a_real_object_that_a_later_run_mocks_is_still_destroyed(work):
    tests = """
variables { name = "real" }
provider "demo" {}
mock_provider "demo" { alias = "fake" }
run "real" {}
run "mocked" {
  providers = { demo = demo.fake }
}
"""
    work.write({"main.tf": DISK + 'provider "demo" { alias = "fake" }', "a.tftest.hcl": tests}, init=False)
    work.run("test")
    assert calls(work) == ["create real", "delete real"]


def test_a_made_up_id_never_reaches_the_real_provider_nor_does_the_real_state(work):
    work.write(DISK, init=False)
    work.apply("-var name=precious")
    before = work.state()
    id = before["demo_disk.d"]["attributes"]["id"]
    tests = f"""
variables {{ name = "test" }}
run "made_up" {{
  override_resource {{
    target = demo_disk.d
    values = {{ id = "{id}" }}
  }}
}}
run "real" {{}}
"""
    work.write({"a.tftest.hcl": tests}, init=False)
    work.run("test")
    assert calls(work) == ["create precious", "create test", "delete test"]
    assert work.state() == before


def test_a_provider_block_of_the_file_serves_the_run_and_its_cleanup(work):
    tests = """
variables { prefix = "other" }
provider "demo" { dir = "${var.prefix}-${run.setup.word}" }
run "setup" {
  module { source = "./setup" }
}
"""
    main = DISK + 'provider "demo" { dir = "production" }'
    setup = 'output "word" { value = "cloud" }'
    work.write({"main.tf": main, "setup/main.tf": setup, "a.tftest.hcl": tests + MAIN_RUN}, init=False)
    work.run("test")
    assert calls(work, "other-cloud") == ["create main", "delete main"]
    assert not (work.path / "production").exists()


def test_a_provider_that_only_a_child_module_names_is_mocked_too(work):
    main = 'module "disk" {\n  source = "./disk"\n  name = "x"\n}\n'
    work.write(
        {"main.tf": main, "disk/main.tf": DISK, "a.tftest.hcl": 'mock_provider "demo" {}\nrun "a" {}'},
        init=False,
    )
    work.run("test")
    assert calls(work) == []
