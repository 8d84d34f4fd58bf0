"""A plan for people: what changed outside, what will be done and why, and what becomes of the outputs."""

from collections.abc import Iterator, Mapping, Sequence
from textwrap import fill, wrap

from msgspec.structs import replace

from headway.addresses import Resource
from headway.plans.model import Action, Change, Deferral, OutputChange, Plan, PlanMode, Reason
from headway.values import Marked, Null, Value, plain
from headway.views.diff.compare import compare_blocks, compare_values, present
from headway.views.diff.headings import Heading, block_header, change_heading, drift_heading
from headway.views.diff.model import ADD, KEEP, REMOVE, UPDATE, Diff, Scalar, Secret
from headway.views.diff.pairs import NO_PATHS, path_tree
from headway.views.diff.repeated_secrets import hide_repeated_secrets
from headway.views.diff.text import MARGIN, Layout, attribute_name
from headway.views.plans.causes import closing_paragraphs
from headway.views.plans.drift import hidden_drift, shown_drift
from headway.views.plans.invocations import InvocationText
from headway.views.plans.resuming import Resumptions
from headway.views.plans.totals import Totals, is_shown
from headway.views.style import Color, Style, one_line

WIDTH = 77

_LEGEND = {
    Action.CREATE: ("  +", "create"),
    Action.UPDATE: ("  ~", "update in-place"),
    Action.DELETE: ("  -", "destroy"),
    Action.DELETE_THEN_CREATE: ("-/+", "destroy and then create replacement"),
    Action.CREATE_THEN_DELETE: ("+/-", "create replacement and then destroy"),
    Action.READ: (" <=", "read (data resources)"),
    Action.FORGET: ("  .", "forget"),
    Action.FORGET_THEN_CREATE: ("./+", "forget and then create replacement"),
}
_INKS: dict[str, Color] = {"+": "green", "~": "yellow", "-": "red", ".": "red", "<": "cyan", "=": "cyan"}

_NOTHING_TO_DESTROY = ("No objects need to be destroyed.", "The state holds no object that still exists.")
_NO_CHANGES = {
    PlanMode.NORMAL: (
        "Your infrastructure matches the configuration.",
        "The real objects were compared with the configuration, and there is nothing to do.",
    ),
    PlanMode.NO_REFRESH: (
        "Your infrastructure matches the configuration.",
        "The state was compared with the configuration, and there is nothing to do. The real objects were "
        "not read, because of -refresh=false.",
    ),
    PlanMode.REFRESH_ONLY: (
        "Your infrastructure still matches the configuration.",
        "The real objects are as the state records them. A refresh-only plan looks for nothing else: to see "
        "what edits to the configuration would do, plan without -refresh-only.",
    ),
    PlanMode.DESTROY: _NOTHING_TO_DESTROY,
    PlanMode.DESTROY_NO_REFRESH: _NOTHING_TO_DESTROY,
}
_ABOUT_REFRESH_ONLY = (
    "This is a refresh-only plan: it compares the state with the real objects and not with the "
    "configuration, so it proposes no change to any of them. Applying it records what has changed in the "
    "state, and does nothing else. To bring the objects in line with the configuration, plan without "
    "-refresh-only."
)
_ABOUT_DRIFT = (
    "The plan below starts from these new values. Where the configuration still asks for the old ones, "
    "and ignore_changes does not cover them, it may put them back."
)
_ABOUT_MINIMAL_REFRESH = (
    "This plan was made with -minimal-refresh, so only the objects to update or replace were refreshed. "
    "Others may have changed outside."
)
_ABOUT_OUTPUTS = "You can apply this plan to save these new output values. It changes no real object."


def render_plan(plan: Plan, style: Style) -> str:
    """The text begins with an empty line, and ends with a line end."""
    return "".join([f"\n{paragraph}" for paragraph in PlanText(plan, style).paragraphs()])


def _prose(text: str) -> str:
    return fill(text, WIDTH, break_on_hyphens=False) + "\n"


class PlanText:
    def __init__(self, plan: Plan, style: Style) -> None:
        self._plan = plan
        self._style = style
        self._layout = Layout(style)
        self._resumptions = Resumptions(plan)
        self._invocations = plan.invocations_by_subject()
        self._invocation_text = InvocationText(plan, style)
        self._symbols = {Action.NO_OP: "   "} | {
            action: "".join([style.paint(char, _INKS[char]) if char in _INKS else char for char in symbol])
            for action, (symbol, _) in _LEGEND.items()
        }
        self._created: dict[tuple[Resource, int], tuple[Value, str]] = {}
        """Each new value with its text, by `id`. Instances that a provider plans alike share one value."""

    def paragraphs(self) -> Iterator[str]:
        plan = self._plan
        refresh_only = plan.ui_mode is PlanMode.REFRESH_ONLY
        drift = list(shown_drift(plan))
        changes = [change for change in plan.changes if is_shown(change)]
        outputs = self.outputs()
        if drift:
            yield from self._drift(drift)
            if not refresh_only:
                yield _prose(_ABOUT_DRIFT)
                yield self._style.paint("─" * WIDTH, "dim") + "\n"
        if refresh_only and (hidden := hidden_drift(plan, drift)):
            yield hidden + "\n"
        if changes or plan.invocations:
            yield from self._changes(changes)
        if outputs:
            yield f"Changes to Outputs:\n{outputs}"
        if plan.deferred:
            yield from self._deferred(plan.deferred)
        if plan.errored:
            yield self._style.paint("Planning failed.", "bold", "red") + " This plan cannot be applied.\n"
        elif refresh_only and (plan.drift or changes or outputs):
            yield _prose(_ABOUT_REFRESH_ONLY)
        elif outputs and not (changes or plan.invocations):
            yield _prose(_ABOUT_OUTPUTS)
        elif not (changes or plan.deferred or plan.invocations):
            verdict, reason = _NO_CHANGES[plan.ui_mode]
            yield self._style.paint(f"No changes. {verdict}", "bold", "green") + "\n"
            if not plan.minimal_refresh:
                yield _prose(reason)
        if not refresh_only and (hidden := hidden_drift(plan, drift)):
            yield hidden + "\n"
        if plan.minimal_refresh:
            yield _prose(_ABOUT_MINIMAL_REFRESH)
        for paragraph in self._resumptions.hint():
            yield f"{paragraph}\n" if paragraph.startswith(" ") else _prose(paragraph)
        yield from closing_paragraphs(plan)

    def change(self, change: Change) -> str:
        text = self._resource(change, change_heading(change, self._style.product))
        return text + self._invocation_text.beside_change(self._invocations.get(change.address, ()))

    def lone_invocations(self) -> list[str]:
        """The actions that run beside no change."""
        changed = {change.address for change in self._plan.changes if is_shown(change)}
        alone = (each for each in self._plan.invocations if each.subject not in changed)
        return list(map(self._invocation_text.alone, alone))

    def drift(self, change: Change) -> str:
        return self._resource(change, drift_heading(change))

    def outputs(self) -> str:
        return self._outputs(self._plan.outputs)

    def _drift(self, drift: Sequence[Change]) -> Iterator[str]:
        note = f"Note: Objects have changed outside of {self._style.product}"
        yield self._style.paint(note, "bold", "cyan") + "\n"
        yield "These objects are no longer as the state records them:\n"
        yield from map(self.drift, drift)

    def _changes(self, changes: Sequence[Change]) -> Iterator[str]:
        product = self._style.product
        actions = {change.action for change in changes}
        legend = [
            f"{self._symbols[action]} {text}\n" for action, (_, text) in _LEGEND.items() if action in actions
        ]
        if legend:
            yield _prose(
                f"{product} used the selected providers to generate the following execution plan. "
                "Resource actions are indicated with the following symbols:"
            ) + "".join(legend)
        if self._plan.errored:
            yield f"{product} planned the following actions, but then encountered a problem:\n"
        else:
            yield f"{product} will perform the following actions:\n"
        yield from map(self.change, changes)
        yield from self.lone_invocations()
        yield f"{self._style.paint('Plan:', 'bold')} {Totals.planned(self._plan).to_do()}\n"

    def _deferred(self, deferrals: Sequence[Deferral]) -> Iterator[str]:
        from headway.views.plans.deferred import INTRODUCTION, deferral_heading

        yield _prose(INTRODUCTION)
        for deferral in deferrals:
            heading = deferral_heading(deferral)
            if deferral.change and deferral.change.action is not Action.NO_OP:
                yield self._resource(deferral.change, heading)
            else:
                subject = self._style.paint(f"# {one_line(heading.subject)}", "bold")
                yield f"  {subject} {heading.outcome}\n  # {one_line(heading.remarks[0])}\n"

    def _resource(self, change: Change, heading: Heading) -> str:
        is_new = change.action is Action.CREATE and isinstance(change.before, Null)
        return self._heading(change, heading) + (self._new_block(change) if is_new else self._block(change))

    def _new_block(self, change: Change) -> str:
        if (alike := (change.address.resource, id(change.after))) not in self._created:
            self._created[alike] = change.after, self._block(change)
        return self._created[alike][1]

    def _block(self, change: Change) -> str:
        resource = change.address.resource
        schema = self._plan.schemas[change.provider.source, resource.mode, resource.type]
        forgetting = change.action is Action.FORGET
        before, after = hide_repeated_secrets(
            resource, change.before, change.before if forgetting else change.after
        )
        if self._style.show_sensitive:
            before = plain(before)
            after = plain(after)
        forcing = path_tree(change.replace_paths) if change.replace_paths else NO_PATHS
        diff = compare_blocks(present(before), present(after), schema.block, forcing)
        body = self._layout.block(diff, MARGIN, full=forgetting or change.importing is not None)
        return f"{self._symbols[change.action]} {block_header(resource)} {body}\n"

    def _heading(self, change: Change, heading: Heading) -> str:
        outcome = one_line(heading.outcome)
        if change.action.deletes:
            outcome = self._style.paint(outcome, "bold", "red")
        remarks = list(map(one_line, heading.remarks))
        if change.reason is Reason.RESUME:
            for note in self._resumptions.notes(change):
                remarks += wrap(one_line(note), WIDTH - 4, subsequent_indent="  ", break_on_hyphens=False)
        subject = self._style.paint(f"# {one_line(heading.subject)}", "bold")
        return f"  {subject} {outcome}\n" + "".join([f"  # {remark}\n" for remark in remarks])

    def _outputs(self, outputs: Mapping[str, OutputChange]) -> str:
        if self._style.show_sensitive:
            outputs = {
                name: replace(change, before=plain(change.before), after=plain(change.after))
                for name, change in outputs.items()
            }
        width = max((len(attribute_name(name)) for name in outputs), default=0)
        return "".join(
            self._layout.assignment(attribute_name(name).ljust(width), _output_diff(change), "", False, True)
            for name, change in sorted(outputs.items())
            if change.action is not Action.NO_OP
        )


def _output_diff(change: OutputChange) -> Diff:
    before = present(change.before)
    after = present(change.after)
    verb = ADD if change.action is Action.CREATE else REMOVE if after is None else UPDATE
    if isinstance(change.before, Marked) or isinstance(change.after, Marked):
        return Secret(verb, False, was_sensitive=True, is_sensitive=True, same_value=False)
    if before is None and after is None:
        return Scalar(verb, False, "null")
    diff = compare_values(before, after)
    # A change of type alone, such as from a tuple to a list, leaves nothing to point at.
    return replace(diff, verb=UPDATE) if diff.verb is KEEP else diff
