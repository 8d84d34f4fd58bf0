from headway.functions import Functions
from tests.support.function_cases import evaluate


def functions_in(directory):
    return Functions(directory, plan_timestamp=None, applying=False)


def test_paths_start_from_the_directory_whatever_its_name(tmp_path):
    root = tmp_path / "[my] {project"
    root.mkdir()
    (root / "big.txt").write_text("x" * 200_000)
    assert evaluate('abspath("a/../b")', functions_in(root)) == f"{root}/b"
    assert evaluate('length(file(one(fileset(".", "*.txt"))))', functions_in(root)) == 200_000


def test_a_tilde_is_the_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "key.pub").write_text("ssh-ed25519")
    assert evaluate('file("~/key.pub")', functions_in(tmp_path / "elsewhere")) == "ssh-ed25519"


def test_fileset_follows_links_but_not_in_circles(tmp_path):
    for name in ("site", "shared"):
        (tmp_path / name).mkdir()
    (tmp_path / "shared/logo.svg").touch()
    (tmp_path / "site/assets").symlink_to("../shared")
    (tmp_path / "site/again").symlink_to(".")
    (tmp_path / "site/broken").symlink_to("nowhere")
    assert evaluate('fileset("site", "**")', functions_in(tmp_path)).items == ("assets/logo.svg",)


def test_names_in_any_script_are_found_and_kept_apart_in_an_ascii_locale(work):
    work.environment |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    files = {"é.tf": 'output "a" { value = file("ü") }', "è.tf": 'output "b" { value = 1 }', "ü": "found"}
    work.write(files, init=False)
    work.run("plan -out=saved")
    said = work.run("apply -no-color saved")
    assert 'a = "found"' in said and "b = 1" in said
