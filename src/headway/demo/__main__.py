"""The demo provider's process."""

from headway.demo.provider import provider

provider.serve()
