"""The advice of plans and applies is followed, and the cloud shows that it has helped."""

import re

import pytest
from msgspec.structs import replace

from headway import HeadwayError, PlanMode, Project, save_plan
from tests.support.advice import failure, flags_in, follow, refusal, saying
from tests.support.site import DEMO, SCRIPTS, disk
from tests.support.warm import WarmWork

MOVED = "moved {\nfrom = demo_disk.a\nto = demo_disk.b\n}\n"
LATE = disk() + disk("for_each = toset([demo_disk.a.id])", "b")


@pytest.fixture
def work(site):
    return WarmWork(site.path, site.attached("registry.opentofu.org") | {"PATH": "/usr/bin:/bin"})


def add(site, text):
    (site.path / "pasted.tf").write_text(text + "\n")


def block_in(said, type):
    return re.search(rf"(?ms)^( *){type} \{{$.*?^\1\}}", said)[0]


# Planning


def test_an_unknown_for_each_is_deferred_and_a_saved_plan_is_made_again_for_each_round(site, work):
    site.write(LATE)
    refusal(work, "plan", "Or add -defer")
    work.run("plan -defer -out=saved")
    saying(work.run("apply saved"), "Plan again with -defer to go on")
    work.run("plan -defer -out=saved")
    assert "more is left" not in work.run("apply saved")
    assert (site.calls, site.actions()) == (["create a", "create b"], {})


def test_a_replacement_that_was_deferred_is_asked_for_again(site, work):
    site.write(disk() + disk("count = demo_disk.a.id == demo_disk.a.name ? 0 : 1", "b"))
    site.apply(targets=["demo_disk.a"])
    site.apply()
    work.run("plan -defer -out=saved -replace=demo_disk.a -replace=demo_disk.b[0]")
    said = saying(work.run("apply saved"), "These replacements were deferred too, so add")
    work.apply(f"-defer {flags_in(said, '-replace')}")
    assert site.calls[2:] == ["delete a", "create a", "delete b", "create b"]


def test_rounds_that_come_no_nearer_keep_what_they_made(site, work):
    site.write(disk() + disk("for_each = toset([uuid()])", "b"))
    refusal(work, "apply -auto-approve -defer", "What the earlier rounds made is in the state")
    assert site.ids == list(site.disks) != []


@pytest.mark.parametrize("key", ["", '["k"]'])
def test_a_plan_is_widened_to_both_ends_of_a_move(site, work, key):
    site.write(disk() + disk(label="other"))
    site.apply()
    repeated = key and "for_each = { k = 1 }"
    site.write(disk(repeated, "b", "a") + disk(label="other") + MOVED.replace("disk.b", f"disk.b{key}"))
    said = refusal(work, "plan -exclude=demo_disk.b -exclude=demo_disk.other", "Stop excluding these:")
    assert flags_in(said, "-exclude") == "-exclude=demo_disk.b"
    work.run("plan -exclude=demo_disk.other")
    said = refusal(work, "plan -target=demo_disk.other", "Add these options:")
    work.apply(f"-target=demo_disk.other {flags_in(said, '-target')}")
    assert (site.actions(), len(site.calls)) == ({}, 2)


@pytest.mark.parametrize("way", ["apply", "-exclude"])
def test_a_destroy_spares_an_object_that_is_to_be_forgotten(site, work, way):
    site.write(disk() + disk(label="b"))
    site.apply()
    site.write(disk(label="b") + "removed {\nfrom = demo_disk.a\nlifecycle { destroy = false }\n}")
    said = saying(work.run("plan -destroy"), "To keep it, first apply that block, or add")
    if way == "apply":
        [id] = (id for id, each in site.disks.items() if each["name"] == "a")
        saying(work.apply(), "To manage one again, import it")
    work.apply(f"-destroy {flags_in(said, way)}")
    assert [each["name"] for each in site.disks.values()] == ["a"]
    if way == "apply":
        site.write(disk())
        work.run(f"import demo_disk.a {id}")
        assert site.actions() == {}


def test_a_destroy_that_leaves_objects_alive_is_accepted_by_its_flag(site, work):
    site.write(disk("lifecycle { destroy = false }"))
    site.apply()
    before = site.files()
    said = refusal(work, "destroy -auto-approve", "-suppress-forget-errors accepts that")
    site.restore(before)
    work.run(f"destroy -auto-approve {re.search(r'(-[a-z-]+) accepts', said)[1]}")
    assert (site.ids, len(site.disks)) == ([], 1)


@pytest.mark.parametrize(
    ("provider", "gone", "advice"),
    [
        ("demo.x", "", "Put the provider block back until the object is destroyed"),
        (
            'demo.x["k"]',
            'provider "demo" {\nalias = "x"\nfor_each = {}\n}',
            "put it back until the object is gone",
        ),
    ],
)
def test_a_provider_is_put_back_until_its_object_is_gone(site, provider, gone, advice):
    block = 'provider "demo" {\nalias = "x"\n%s\n}\n' % (gone and "for_each = { k = 1 }")
    site.write(block + disk(f"provider = {provider}"))
    site.apply()
    site.write(gone)
    failure(site.plan, advice)
    site.write(block)
    site.apply()
    site.write(gone)
    assert (site.actions(), site.disks) == ({}, {})


def test_an_object_is_imported_by_the_command_once_it_has_a_block(site, work):
    id = site.cloud.create("a", 0, "token")
    site.write("")
    refusal(work, f"import demo_disk.a {id}", "first. An empty one will do")
    site.write('resource "demo_disk" "a" {}')
    saying(work.run(f"import demo_disk.a {id}"), "Run plan to compare it with its block")
    site.write(disk("size = 20"))
    assert "10 -> 20" in work.run("plan -no-color")


def test_a_block_is_generated_reviewed_and_planned_again(site, work):
    site.write(f'import {{\nto = demo_disk.a\nid = "{site.cloud.create("a", 0, "token")}"\n}}')
    said = refusal(work, "plan", ", or plan with -generate-config-out=FILE to have one written")
    said = work.run(f"plan -out=saved {flags_in(said, '-generate-config-out').replace('FILE', 'made.tf')}")
    saying(said, "Wrote the generated configuration to made.tf. Review it before you apply")
    refusal(
        work, "apply saved", "Review the generated configuration, add it to the module, and make a new plan"
    )
    work.run("plan -out=saved")
    work.run("apply saved")
    assert (site.ids, site.calls) == (list(site.disks), ["create a"])


def test_a_rename_is_kept_by_the_block_that_the_plan_offers(site, work):
    site.write(disk())
    site.apply()
    site.write(disk(label="b", name="a"))
    text = work.run("plan -no-color -out=saved")
    comment = work.run("show -markdown saved")
    saying(text, "If they were only renamed, add this")
    saying(comment, "To keep them, add this to the root module")
    for said in (text, comment):
        add(site, block_in(said, "moved"))
        assert site.actions() == {}


def test_what_a_comment_has_no_room_for_is_shown_in_full(work):
    (work.path / "main.tf").write_text('resource "terraform_data" "a" {\ncount = 200\ninput = range(100)\n}')
    work.run("plan -out=saved")
    said = saying(work.run("show -markdown saved"), "`headway show` prints all of the plan")
    assert follow(work, said[said.index("There is no room") :], "saved").count("will be created") == 200


def test_a_replacement_is_followed_to_its_cause(site, work):
    site.write(
        'variable "prefix" { default = "old" }\n' + disk("count = 3", name="${var.prefix}${count.index}")
    )
    site.apply()
    site.write((site.path / "main.tf").read_text().removeprefix(DEMO).replace("old", "new"))
    said = saying(work.run("plan"), "(to follow one, run: headway why ADDRESS)")
    assert "var.prefix" in work.run(re.search(r"headway (why )ADDRESS", said)[1] + "demo_disk.a[0]")


def test_drift_is_shown_on_request_and_then_undone(site, work):
    site.write(disk() + disk(label="b"))
    site.apply()
    [b] = (id for id, each in site.disks.items() if each["name"] == "b")
    site.cloud.resize(b, 30)
    site.write(disk(name="other") + disk("lifecycle { ignore_changes = [size] }", "b"))
    saying(work.run("plan"), "To see how, plan with -refresh-only")
    saying(
        work.run("plan -refresh-only -no-color"),
        "10 -> 30",
        "To bring the objects in line with the configuration",
    )
    site.write(disk() + disk(label="b"))
    work.apply()
    assert site.disks[b]["size"] == 10
    site.write(disk("size = 20") + disk(label="b"))
    saying(work.run("plan -refresh-only"), "to see what edits to the configuration would do, plan without")
    assert site.actions() == {"a": "update"}


# Saved plans


def make_other_state(site):
    (site.path / "terraform.tfstate").write_text('{"version": 4, "lineage": "another"}')


STALE = {
    "The state has changed since the plan was made. Make a new plan": lambda site: site.apply(
        targets=["demo_disk.b"]
    ),
    "is not the one for which the plan was made. Make a new plan": make_other_state,
    "no longer gives the instances that were planned. Make a new plan": lambda site: (
        site.path / "count"
    ).write_text("0"),
    "has changed since the plan, make a new plan": lambda site: (site.path / "name").write_text("other"),
}


@pytest.mark.parametrize("advice", STALE)
def test_a_plan_that_no_longer_holds_is_made_again(site, advice):
    site.write('resource "terraform_data" "old" {}')
    site.apply()
    (site.path / "count").write_text("1")
    (site.path / "name").write_text("a")
    site.write(disk('count = file("count")', name='${file("name")}') + disk(label="b"))
    plan = site.plan()
    STALE[advice](site)
    failure(lambda: site.project().apply(plan), advice)
    site.project().apply(site.plan())
    assert (site.actions(), site.ids) == ({}, sorted(site.disks))


def test_a_plan_that_failed_or_had_another_value_is_made_again(site, work):
    site.write('variable "size" {}\n' + disk() + disk("size = var.size + demo_disk.a.size", "b"))
    work.run("plan -out=saved -var size=-10", exit=1)
    refusal(work, "apply saved", "only some of the changes. Fix the error and plan again")
    work.run("plan -out=saved -var size=1")
    refusal(work, "apply -var size=2 saved", "with another value for the variable", "Make a new plan")
    said = work.run("plan -out=saved -var size=2")
    work.run(re.search(r"headway (apply .*)", said)[1] + " -var size=2")
    assert sorted(each["size"] for each in site.disks.values()) == [10, 12]


def test_a_plan_for_another_version_of_a_provider_is_made_again(lab, tmp_path):
    (tmp_path / "main.tf").write_text('resource "null_resource" "a" {}')
    (project := Project(tmp_path, environment=lab.environment)).init()
    plan = project.plan()
    older = replace(plan, provider_versions=dict.fromkeys(plan.provider_versions, "0.0.1"))
    failure(lambda: project.apply(older), "The plan was made with another version of", "Make a new plan")
    project.apply(project.plan())


def test_a_plan_that_has_lost_its_module_is_made_again(site):
    (site.path / "m").mkdir()
    (site.path / "m/main.tf").write_text(DEMO + disk())
    site.write('locals { m = "./m" }\nmodule "m" { source = local.m }')
    plan = site.plan()
    damaged = replace(plan, files={name: text for name, text in plan.files.items() if name.endswith(".tf")})
    failure(lambda: site.project().apply(damaged), "copy of the configuration lacks the module", "Plan again")
    site.project().apply(site.plan())
    assert site.calls == ["create a"]


def half_applied(site, *refused):
    save_plan(plan := site.plan(), site.path / "saved")
    site.fail(*refused)
    with pytest.raises(HeadwayError):
        site.project().apply(plan)
    site.fail()


def test_a_plan_that_was_applied_in_part_is_continued(site, work):
    site.write(disk() + disk("depends_on = [demo_disk.a]", "b"))
    half_applied(site, "create b")
    follow(work, refusal(work, "apply saved", "It has been applied in part"), "saved")
    assert (site.calls, site.actions()) == (["create a", "create b"], {})


def test_a_plan_that_cannot_be_continued_is_made_again(site, work):
    site.write(disk())
    site.apply()
    site.write(disk("size = 20"))
    half_applied(site, "resize a 20")
    site.cloud.delete(*site.ids)
    refusal(work, "apply -continue saved", "Cannot go on with", "Make a new plan.")
    site.apply()
    assert [each["size"] for each in site.disks.values()] == [20]


# Unfinished objects and doubts


@pytest.mark.parametrize("way", ["-resume=", "-resume-all", "untaint", "-continue"])
def test_a_tainted_object_is_kept_in_each_way_that_is_offered(site, work, way):
    protected = way in ("untaint", "-continue")
    site.write(disk(SCRIPTS + protected * "lifecycle { prevent_destroy = true }"))
    (site.path / "broken").touch()
    half_applied(site)
    (site.path / "broken").unlink()
    if way == "-continue":
        said = refusal(work, "apply -continue saved", "To keep and finish it, add -resume=")
        work.run(f"apply -continue {flags_in(said, '-resume')} saved")
    elif way == "untaint":
        refusal(work, "plan", "It is tainted: to keep it, use -resume or untaint")
        work.run("untaint demo_disk.a")
    else:
        said = saying(work.run("plan"), "and go on from where it stopped, add:", "-resume-all does so")
        work.apply(flags_in(said, "-resume") if way == "-resume=" else way)
    assert (site.calls, site.actions()) == (["create a"], {})
    assert site.lines("ran") == (["one"] if way == "untaint" else ["one", "two"])


def test_an_object_that_is_protected_is_destroyed_without_its_protection(site):
    site.write(disk("lifecycle { prevent_destroy = true }"))
    site.apply()
    failure(lambda: site.plan(mode=PlanMode.DESTROY), "Remove prevent_destroy, or leave it out of the plan")
    site.write(disk())
    site.apply(mode=PlanMode.DESTROY)
    assert site.disks == {}


def test_an_object_whose_resume_fails_is_replaced(site, work):
    site.write(disk("size = 20"))
    half_applied(site, "resize a 20")
    site.fail("resize a 20")
    said = refusal(work, "apply -auto-approve", "To make the object anew instead, apply with")
    site.fail()
    work.apply(flags_in(said, "-replace"))
    assert (site.calls, site.actions()) == (["create a", "delete a", "create a", "resize a 20"], {})


def kill_an_apply(site, **moment):
    """The apply of the plan `saved` is killed."""
    save_plan(plan := site.plan(), site.path / "saved")
    found = []
    with site.at(**moment, do=lambda: found.append(site.files())):
        site.project().apply(plan)
    site.restore(found[0])


def test_a_plan_goes_on_once_its_doubt_is_dismissed(site, work):
    site.write(disk("tags = { at = uuid() }"))
    kill_an_apply(site, before="create a")
    said = work.run("apply -continue saved", exit=1)
    saying(
        said,
        "Look for it first",
        "Once you know that there is no such object",
        "Then continue the plan again",
    )
    assert site.disks == {}
    work.run(re.search(r"headway (recover .*)", said)[1])
    work.run("apply -continue saved")
    assert (site.ids, site.doubts) == (list(site.disks), []) and site.ids


def test_an_object_in_doubt_is_imported_and_a_new_plan_made(site, work):
    site.write(disk("tags = { at = uuid() }"))
    kill_an_apply(site, after="create a")
    said = work.run("apply -continue saved", exit=1)
    saying(said, "If it exists, import it by its id", "An import, though, calls for a new plan")
    work.run(re.search(r"headway (import .*) ID", said)[1] + f" {min(site.disks)}")
    site.apply()
    assert (site.ids, site.doubts, site.calls.count("create a")) == (list(site.disks), [], 1)


def test_a_lost_successor_is_deleted_by_hand(site, work):
    site.cloud.honours_tokens = False
    site.write(disk())
    site.apply()
    site.write(disk("lifecycle { create_before_destroy = true }", name="new"))
    kill_an_apply(site, after="create new")
    said = work.run("plan")
    saying(said, "If it exists, delete it by hand")
    site.cloud.delete(*set(site.disks) - set(site.ids))
    work.run(re.search(r"headway (recover .*)", said)[1])
    site.apply()
    assert (site.ids, site.warnings()) == (list(site.disks), "")


def test_an_orphan_is_checked_and_dismissed(site, work):
    site.write(disk("tags = { at = uuid() }"))
    kill_an_apply(site, after="create a")
    site.apply()
    said = saying(work.run("plan"), "may have left an orphan. Once checked:")
    work.run(re.search(r"headway (recover \S+)", said)[1])
    assert site.warnings() == ""


def test_a_lost_update_is_settled_by_a_plan_that_refreshes(site, work):
    site.write(disk())
    site.apply()
    site.write(disk("size = 20"))
    kill_an_apply(site, after="resize a 20")
    saying(work.run("plan -refresh=false"), "A plan that refreshes the object will settle this")
    assert (site.warnings(), site.actions()) == ("", {})
