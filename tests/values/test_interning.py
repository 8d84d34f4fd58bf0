import sys
from concurrent.futures import ThreadPoolExecutor

from headway.values import STRING, ListType, ObjectType


def test_threads_that_make_a_type_at_once_get_the_same_whole_one():
    def make(_):
        return [ListType(ObjectType({f"interned{number}": STRING})) for number in range(3000)]

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as threads:
            first, *others = threads.map(make, range(4))
    finally:
        sys.setswitchinterval(interval)
    assert all(other == first for other in others)
