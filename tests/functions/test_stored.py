import base64
import gzip
import json

from headway.functions import Functions, gzip_finder

SCRIPT = "#!/bin/sh\n" + "".join(f"echo {number * number}\n" for number in range(500))


def base64gzip(text, tmp_path, *documents):
    finder = gzip_finder(lambda: [json.dumps(each).encode() for each in documents])
    functions = Functions(tmp_path, plan_timestamp=None, applying=False, stored_gzip=finder)
    return functions.function("base64gzip")([text])


def packed(text):
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=1)).decode()


def test_user_data_that_another_compressor_wrote_does_not_change(tmp_path):
    stored = packed(SCRIPT)
    assert base64gzip(SCRIPT, tmp_path, {"user_data": stored}) == stored
    assert base64gzip(SCRIPT, tmp_path, {"user_data": f"files:\n- content: {stored}\n"}) == stored


def test_changed_content_is_compressed_anew(tmp_path):
    result = base64gzip(SCRIPT + "reboot", tmp_path, {"user_data": packed(SCRIPT)})
    assert gzip.decompress(base64.b64decode(result)).decode() == SCRIPT + "reboot"


def test_a_damaged_gzip_is_passed_over(tmp_path):
    stored = packed(SCRIPT)
    damaged = [stored[:40] + "AAAA" + stored[44:], stored[:-3]]
    assert base64gzip(SCRIPT, tmp_path, damaged) == base64gzip(SCRIPT, tmp_path)


def test_the_functions_own_earlier_result_wins_over_a_providers(tmp_path):
    earlier = base64gzip(SCRIPT, tmp_path)
    assert base64gzip(SCRIPT, tmp_path, {"rendered": packed(SCRIPT)}, {"user_data": earlier}) == earlier
