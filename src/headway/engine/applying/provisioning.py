"""Running one provisioner."""

from msgspec import Struct
from msgspec.structs import replace

from headway.addresses import Address
from headway.config.model import Provisioner
from headway.diagnostics import HeadwayError, Severity, error
from headway.engine.activities import Work
from headway.engine.jobs import Scheduler
from headway.engine.scope import Surroundings
from headway.engine.slots import Slot
from headway.events import Activity, Listener, ProvisionerOutput
from headway.provisioners import PROVISIONERS
from headway.values import Value, is_known


class Provisioning(Struct, frozen=True):
    surroundings: Surroundings
    scheduler: Scheduler
    listener: Listener

    async def run(self, address: Address, provisioner: Provisioner, config: Value, slot: Slot) -> None:
        if not is_known(config):
            raise error(
                "Provisioner is not known", "It refers to an object that does not exist.", provisioner.range
            )
        try:
            with Work(self.listener, slot, address, Activity.PROVISION, provisioner=provisioner.type):
                await self._run(address, provisioner, config)
        except HeadwayError as failure:
            found = [
                replace(each, range=provisioner.range, address=str(address)) for each in failure.diagnostics
            ]
            if not provisioner.continue_on_failure or self.scheduler.stopping.is_set():
                raise HeadwayError(found) from None
            self.scheduler.diagnostics.add(*(replace(each, severity=Severity.WARNING) for each in found))

    async def _run(self, address: Address, provisioner: Provisioner, config: Value) -> None:
        def show(line: str) -> None:
            self.listener(ProvisionerOutput(address, provisioner.type, line))

        place = self.surroundings
        await PROVISIONERS[provisioner.type].run(
            config, place.directory, place.environment, show, self.scheduler.stopping
        )
