"""A module that is put off is imported when it is used, and a small run uses none of them."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from headway.system.imports import SELDOM_USED

START = """
import sys
from headway.system.imports import import_sparingly, import_the_rest
import_sparingly()
"""


def printed_by(code):
    return subprocess.check_output([sys.executable, "-c", START + code], text=True).split()


@pytest.mark.parametrize("name", SELDOM_USED)
def test_each_exists_and_is_no_package(name):
    assert find_spec(name).submodule_search_locations is None


def test_it_is_imported_at_its_first_use():
    code = "import ssl; print('_ssl' in sys.modules, ssl.SSLError.__name__, '_ssl' in sys.modules)"
    assert printed_by(code) == ["False", "SSLError", "True"]


def test_threads_that_use_it_at_once_get_the_same_module():
    code = """
import ssl
from concurrent.futures import ThreadPoolExecutor
sys.setswitchinterval(1e-6)
print(len(set(ThreadPoolExecutor(16).map(lambda _: ssl.SSLContext, range(64)))))
"""
    assert printed_by(code) == ["1"]


def test_what_is_set_reaches_the_real_module():
    code = "import calendar as early; early.note = 'kept'; import calendar; print(vars(calendar)['note'])"
    assert printed_by(code) == ["kept"]


def test_the_rest_is_then_as_if_nothing_had_been_put_off():
    code = """
import asyncio
import_the_rest()
import ssl, typing_extensions
print(type(asyncio.sslproto).__name__, 'SSLError' in dir(ssl), typing_extensions.__name__)
"""
    assert printed_by(code) == ["module", "True", "typing_extensions"]


def test_a_small_run_imports_none_of_them(work):
    work.write('resource "random_pet" "one" {}')
    work.run("plan")
    work.environment["PYTHONVERBOSE"] = "1"
    for command in ("apply -auto-approve", "plan"):
        with work.start(command) as process:
            imported = set(re.findall(r"^import '([\w.]+)'", process.stdout.read(), re.MULTILINE))
        assert process.returncode == 0 and "asyncio" in imported
        assert not imported & {*SELDOM_USED, "typing_extensions"}
