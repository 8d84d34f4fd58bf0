"""A process that we have killed is waited for, at once or at the end of the work."""

import subprocess

import pytest

from headway.system.reaping import reap, reaping_at_the_end


def killed():
    process = subprocess.Popen(["sleep", "60"])
    process.kill()
    return process


def test_it_is_reaped_at_once():
    reap(process := killed())
    assert process.returncode == -9


def test_it_is_reaped_at_the_end_even_if_the_work_fails():
    with pytest.raises(LookupError), reaping_at_the_end():
        reap(process := killed())
        assert process.returncode is None
        raise LookupError
    assert process.returncode == -9


def test_inner_work_leaves_it_to_the_outer():
    with reaping_at_the_end():
        with reaping_at_the_end():
            reap(process := killed())
        assert process.returncode is None
    assert process.returncode == -9
