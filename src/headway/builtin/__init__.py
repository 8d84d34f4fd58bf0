"""The provider that is part of the language: `terraform.io/builtin/terraform`."""
