"""The lock that is an item in DynamoDB, and the state's digest in that table."""

import re
from contextlib import suppress
from hashlib import md5
from typing import Any

from headway.backends.backend import LockInfo, read_lock_info
from headway.backends.kinds.s3.aws import Aws
from headway.backends.objects.backend import Lock
from headway.backends.objects.refusals import Refused
from headway.diagnostics import HeadwayError


class _Item:
    """An item of the table, with one attribute beside its key."""

    def __init__(self, aws: Aws, key: str, attribute: str) -> None:
        self._aws = aws
        self._key = {"LockID": {"S": key}}
        self._attribute = attribute

    def get(self) -> str | None:
        item = self._call("get_item", Key=self._key, ConsistentRead=True).get("Item")
        return None if item is None else str(item.get(self._attribute, {}).get("S", ""))

    def create(self, text: str) -> bool:
        item = self._key | {self._attribute: {"S": text}}
        return self._conditional("put_item", Item=item, ConditionExpression="attribute_not_exists(LockID)")

    def delete(self) -> None:
        self._call("delete_item", Key=self._key)

    def delete_if(self, text: str) -> None:
        self._conditional(
            "delete_item",
            Key=self._key,
            ConditionExpression="#name = :text",
            ExpressionAttributeNames={"#name": self._attribute},
            ExpressionAttributeValues={":text": {"S": text}},
        )

    def _conditional(self, operation: str, **arguments: Any) -> bool:
        try:
            self._call(operation, **arguments)
        except Refused as refusal:
            if refusal.code != "ConditionalCheckFailedException":
                raise
            return False
        return True

    def _call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        return self._aws.call(
            "dynamodb", operation, TableName=self._aws.setting("dynamodb_table"), **arguments
        )


class LockItem(Lock):
    def __init__(self, aws: Aws, path: str) -> None:
        self._item = _Item(aws, path, "Info")

    def take(self, info: LockInfo) -> bool:
        text = info.encode().decode()
        return self._item.create(text) or self._item.get() == text

    def holder(self) -> LockInfo | None:
        text = self._item.get()
        return None if text is None else read_lock_info(text)

    def free(self, lock_id: str) -> None:
        if (text := self._item.get()) and read_lock_info(text).id == lock_id:
            self._item.delete_if(text)


class Digest:
    """The state's MD5. A write removes it first, since only a wrong one locks everyone out."""

    def __init__(self, aws: Aws, path: str) -> None:
        self.key = f"{path}-md5"
        self._item = _Item(aws, self.key, "Digest")

    def contradicts(self, data: bytes) -> bool:
        """A digest that cannot be read says nothing: a role that only reads the state has no right to it."""
        try:
            digest = (self._item.get() or "").lower()
        except HeadwayError:
            return False
        return bool(re.fullmatch("[0-9a-f]{32}", digest)) and digest != _md5(data)

    def remove(self) -> None:
        self._item.delete()

    def record(self, data: bytes) -> None:
        """A digest that is there already belongs to a later state, and stays."""
        with suppress(Refused):
            self._item.create(_md5(data))


def _md5(data: bytes) -> str:
    return md5(data, usedforsecurity=False).hexdigest()
