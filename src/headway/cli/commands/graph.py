"""Print what depends on what, for Graphviz."""

from headway.addresses import quote
from headway.cli.flags import Command, Flag, Options, invalid
from headway.cli.options.runs import machine_of
from headway.cli.options.variables import VARIABLE_FLAGS, given_variables
from headway.cli.terminal import Terminal
from headway.project import CyclicGraph, Project, static_graph
from headway.views.configs.dot import render_dot
from headway.views.configs.drawings import (
    Drawing,
    draw_cycles,
    draw_everything,
    draw_operations,
    draw_resources,
)
from headway.views.configs.mermaid import render_mermaid

_FORMATS = {"dot": render_dot, "mermaid": render_mermaid}
_PLANNING = ("plan", "plan-refresh-only", "plan-destroy")
"""Every mode of planning walks the same graph."""


def run(options: Options, terminal: Terminal) -> int:
    type = options.text("type")
    saved = options.text("plan")
    format = options.text("format") or "dot"
    if format not in _FORMATS:
        raise invalid(f"-format takes dot or mermaid, not {quote(format)}.")
    if type and type not in (*_PLANNING, "apply"):
        raise invalid(f"-type takes {', '.join(_PLANNING)} or apply, not {quote(type)}.")
    if type == "apply" and not saved:
        raise invalid("-type=apply shows the operations of a saved plan. Name one with -plan.")
    if saved and type not in _PLANNING:
        plan = Project(options.directory).load_plan(saved, variables=given_variables(options))
        drawing = draw_operations(plan)
    elif saved:
        raise invalid(f"-type={type} shows the configuration, and -plan a saved plan. Choose one.")
    else:
        drawing = _draw_configuration(options)
    terminal.say(_FORMATS[format](drawing))
    return 0


def _draw_configuration(options: Options) -> Drawing:
    try:
        graph = static_graph(machine_of(options), given_variables(options))
    except CyclicGraph as failure:
        if options.flag("draw-cycles"):
            return draw_cycles(failure.nodes)
        raise
    return draw_everything(graph) if options.text("type") else draw_resources(graph)


COMMAND = Command(
    run,
    "Print the dependencies between the configuration's resources in the DOT language. An arrow that a "
    "longer way implies is left out.",
    (
        Flag("type", "With plan, show variables, locals, outputs, modules and providers too.", "TYPE"),
        Flag("format", "dot, which is the default, or mermaid.", "FORMAT"),
        Flag("plan", "Show the operations of this saved plan instead, in their order.", "FILE"),
        Flag("draw-cycles", "If there are cycles, do not fail: show everything, with their arrows in red."),
        Flag("module-depth", "Accepted for scripts. It has no effect, as in Terraform and OpenTofu.", "N"),
        *VARIABLE_FLAGS,
    ),
)
