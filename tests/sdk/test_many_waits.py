"""HTTP/2 servers allow 100 streams by default, and grpclib has no public way to raise that."""

from headway import sdk, testing

COUNT = 110


class Settings(sdk.Model):
    pass


class Guest(sdk.Model):
    number: int = sdk.attribute(replaces=True)


class Guests(sdk.Resource[Guest, set]):
    async def create(self, op, guest):
        self.client.add(guest.number)
        await op.wait(
            lambda: str(len(self.client)), until=str(COUNT), longest_pause=1, timeout=60, blocks_nobody=True
        )

    async def read(self, op, guest):
        pass

    delete = read


rig = testing.fixture(
    sdk.Provider(Settings, lambda _: set(), resources={"party_guest": Guests}), "example/party"
)


def test_more_operations_can_wait_at_once_than_that(rig):
    guests = f'resource "party_guest" "a" {{\n  count = {COUNT}\n  number = count.index\n}}'
    assert len(rig.apply(guests, settles=False)) == COUNT
