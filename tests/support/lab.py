"""Terraform, OpenTofu and real provider binaries, fetched once from conda-forge into the user's cache."""

import os
import shutil
from pathlib import Path

from msgspec import Struct

from headway.addresses import PUBLIC_REGISTRIES
from tests.support import conda

OTHER_TOOLS = {"opentofu": "1.11.5", "terraform": "1.15.5"}
PROVIDERS = {
    "archive": "2.8.0",
    "aws": "6.46.0",
    "cloudinit": "2.4.0",
    "external": "2.4.0",
    "http": "3.6.0",
    "local": "2.9.0",
    "null": "3.3.0",
    "postgresql": "1.26.0",
    "random": "3.9.0",
    "restapi": "3.0.0",
    "time": "0.14.0",
    "tls": "4.3.0",
}


class Lab(Struct, frozen=True):
    tofu: Path
    terraform: Path
    mirror: Path
    """A filesystem mirror that has every provider as `hashicorp/NAME`, under Terraform and OpenTofu'
    registries.
    """
    environment: dict[str, str]
    """A whole environment, in which providers come from the mirror and no real cloud can be reached."""

    def provider(self, name: str) -> Path:
        [executable] = self.mirror.glob(f"registry.opentofu.org/hashicorp/{name}/*/*/terraform-provider-*")
        return executable


def open_lab(scratch: Path, aws_endpoint: str) -> Lab:
    """The lab, with its CLI configuration and headway's caches kept in `scratch`."""
    packages = OTHER_TOOLS | {f"terraform-provider-{name}": version for name, version in PROVIDERS.items()}
    specs = (f"{name}=={version}" for name, version in packages.items())
    home = conda.installed(*specs, finish=_lay_out_mirror).parent
    settings = scratch / "tfrc"
    settings.write_text(
        "disable_checkpoint = true\n"
        f'provider_installation {{\n  filesystem_mirror {{ path = "{home / "mirror"}" }}\n}}\n'
    )
    inherited = {name: text for name, text in os.environ.items() if not name.startswith(("TF_", "AWS_"))}
    environment = inherited | {
        "TF_CLI_CONFIG_FILE": str(settings),
        "TF_IN_AUTOMATION": "1",
        "CHECKPOINT_DISABLE": "1",
        "XDG_CACHE_HOME": str(scratch / "cache"),
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_ENDPOINT_URL": aws_endpoint,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }
    return Lab(home / "env/bin/tofu", home / "env/bin/terraform", home / "mirror", environment)


def _lay_out_mirror(prefix: Path) -> None:
    for host in PUBLIC_REGISTRIES:
        plugins = prefix / "plugins/registry.terraform.io"
        shutil.copytree(plugins, prefix.parent / "mirror" / host, copy_function=os.link)
