from pathlib import Path

import pytest

from headway.addresses import ProviderSource
from headway.diagnostics import HeadwayError
from headway.install.cli_config import Method, load_cli_config

NATIVE = """\ufeff# A comment.\r
plugin_cache_dir = "${HOME}/cache" // another
disable_checkpoint = true
/* and
   another */
credentials "example.com" { token = "hunter2" }
note = <<-END
  } not the end
  END
provider_installation {
  dev_overrides = { "acme/thing" = "/builds", }
  filesystem_mirror {
    path    = "mirror \\u00e9"
    include = ["acme/*"]
  }
  direct { exclude = ["acme/*"] }
}"""
JSON = """{"provider_installation": [{
  "dev_overrides": {"acme/thing": "/builds"},
  "filesystem_mirror": [{"path": "mirror é", "include": ["acme/*"]}],
  "direct": {"exclude": ["acme/*"]}
}]}"""


def load(folder: Path, text: str | bytes):
    (folder / "my.tfrc").write_bytes(text.encode() if isinstance(text, str) else text)
    return load_cli_config(folder, {"TF_CLI_CONFIG_FILE": str(folder / "my.tfrc")})


@pytest.mark.parametrize("text", [NATIVE, JSON], ids=["native", "json"])
def test_both_syntaxes(tmp_path, text):
    config = load(tmp_path, text)
    assert config.overrides == {ProviderSource.parse("acme/thing"): Path("/builds")}
    assert config.methods == [
        Method("filesystem_mirror", tmp_path / "mirror é", ["acme/*"], []),
        Method("direct", None, [], ["acme/*"]),
    ]


def test_the_default_files_in_their_order(tmp_path):
    for name in (".config/opentofu/tofurc", ".terraformrc", ".tofurc"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'provider_installation {{ filesystem_mirror {{ path = "/{name}" }} }}')
        [method] = load_cli_config(tmp_path, {"HOME": str(tmp_path)}).methods
        assert method.path == Path("/", name)


def test_a_chosen_file_that_is_missing_is_a_warning(tmp_path):
    config = load_cli_config(tmp_path, {"HOME": str(tmp_path), "TF_CLI_CONFIG_FILE": str(tmp_path / "none")})
    assert "none does not exist" in config.warnings[0].detail and config.methods[-1] == Method("direct")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('\ncredentials "a" { token = "hunter2 }', "line 2: expected a value"),
        ('token = "hunter2\\q"', "escape sequence"),
        ("provider_installation {", "closing brace"),
        ("a = " + "[" * 5000, "at most 50 levels"),
        ("provider_installation { filesystem_miror {} }", 'Did you mean "filesystem_mirror"'),
        ("provider_installation { filesystem_mirror {} }", 'needs one "path"'),
        ('provider_installation { direct { include = "a/b" } }', "a list of patterns"),
        ('provider_installation { dev_overrides { "a/b/c/d" = "/x" } }', "a provider source is written"),
        ('provider_installation = "hunter2"', "must be a block"),
        ("provider_installation {}\nprovider_installation {}", "only one"),
        ("a = 1".encode("utf-16"), "save it as UTF-8"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_a_bad_file_is_refused_without_showing_its_credentials(tmp_path, text, expected):
    with pytest.raises(HeadwayError, match=expected) as refusal:
        load(tmp_path, text)
    assert "my.tfrc" in str(refusal.value) and "hunter2" not in str(refusal.value)
    assert refusal.value.diagnostics[0].range is None
