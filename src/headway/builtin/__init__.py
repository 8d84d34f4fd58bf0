"""The provider that is part of the language: `terraform.io/builtin/terraform`."""

from headway.builtin.provider import BuiltinProvider

__all__ = ["BuiltinProvider"]
