"""Log lines as records of the allowed fields. The rest of a line, bodies and headers, is never decoded."""

from collections.abc import Iterable
from typing import Annotated, cast

import msgspec
from msgspec import Meta

from headway.providers.inference.rules import Rule

_Name = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9 ./_-]{0,120}\Z")]
_ARRIVAL = b'"@message":"Received request"'
"""Inside a JSON string the quotes would be escaped, so no body can pass for this."""
_SDK_FIELDS = {
    "request_id": "tf_req_id",
    "call": "tf_rpc",
    "resource_type": "tf_resource_type",
    "data_source_type": "tf_data_source_type",
}


class Record(msgspec.Struct):
    """A call's arrival at the provider, a request to its API (`user_agent`) or a response (`http_status`)."""

    request_id: str
    """The provider makes it up, for each call that it receives."""
    call: str
    resource_type: str = ""
    data_source_type: str = ""
    service: _Name = ""
    operation: _Name = ""
    user_agent: str | None = None
    attempt: Annotated[int, Meta(ge=0, le=9999)] = 0
    http_status: Annotated[int, Meta(ge=0, le=999)] = 0

    @property
    def kind(self) -> tuple[str, str]:
        return self.call, self.resource_type or self.data_source_type

    @property
    def api_call(self) -> str:
        """Empty for an arrival."""
        return f"{self.service}/{self.operation}" if self.service else self.operation


class RecordReader:
    def __init__(self, rule: Rule) -> None:
        self._arrivals = _decoder(_SDK_FIELDS)
        self._traffic = _decoder({**_SDK_FIELDS, **rule.fields})
        self._traffic_key = f'"{rule.fields["operation"]}":'.encode()

    def read(self, lines: Iterable[bytes]) -> list[Record]:
        return [record for line in lines if (record := self._record(line))]

    def _record(self, line: bytes) -> Record | None:
        try:
            if self._traffic_key in line:
                record = self._traffic.decode(line)
                return record if record.operation and (record.user_agent or record.http_status) else None
            return self._arrivals.decode(line) if _ARRIVAL in line else None
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            return None


def _decoder(names: dict[str, str]) -> msgspec.json.Decoder[Record]:
    # No log has a key of this form, so a field that is not allowed is never found.
    renamed = {field: names.get(field, f"<no {field}>") for field in Record.__struct_fields__}
    fields = [
        (each.name, each.type) if each.required else (each.name, each.type, each.default)
        for each in msgspec.structs.fields(Record)
    ]
    return msgspec.json.Decoder(
        cast(type[Record], msgspec.defstruct("Record", fields, bases=(Record,), rename=renamed))
    )
