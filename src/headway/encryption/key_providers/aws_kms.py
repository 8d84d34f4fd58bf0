"""A data key from AWS KMS. The metadata is that key as KMS has wrapped it."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import msgspec
from msgspec import Struct

from headway.backends.backend import cause_of, one_line
from headway.backends.kind import Machine
from headway.backends.kinds.s3 import KIND as S3
from headway.diagnostics import HeadwayError
from headway.encryption.arguments import Arguments, Invalid, Signature
from headway.values import STRING, MapType

if TYPE_CHECKING:
    from headway.backends.kinds.s3.aws import Aws

_LENGTHS = {"AES_128": 16, "AES_256": 32}
_AS_IN_S3 = """
    access_key secret_key token profile region sts_region assume_role assume_role_with_web_identity
    shared_config_files shared_credentials_files allowed_account_ids forbidden_account_ids
    skip_credentials_validation skip_requesting_account_id skip_metadata_api_check
    ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode max_retries retry_mode
    http_proxy https_proxy no_proxy insecure custom_ca_bundle use_dualstack_endpoint use_fips_endpoint
"""
"""The arguments for signing in and connecting, which mean what they mean in the s3 backend."""


class _Metadata(Struct):
    ciphertext_blob: bytes


class AwsKms:
    SIGNATURE: ClassVar = Signature(
        {"kms_key_id": STRING, "key_spec": STRING, "encryption_context": MapType(STRING)}
        | {name: S3.settings[name] for name in _AS_IN_S3.split()},
        required=("kms_key_id", "key_spec"),
        blocks={"endpoints": {"iam": STRING, "sts": STRING}},
    )

    def __init__(self, arguments: Arguments, machine: Machine) -> None:
        if not arguments["kms_key_id"]:
            raise Invalid("kms_key_id is empty")
        if arguments["key_spec"] not in _LENGTHS:
            raise Invalid('key_spec must be "AES_128" or "AES_256"')
        self.key_length = _LENGTHS[arguments["key_spec"]]
        self._arguments = arguments
        self._machine = machine

    def new_key(self) -> tuple[bytes, bytes]:
        answer = self._call("generate_data_key", KeySpec=self._arguments["key_spec"])
        return answer["Plaintext"], msgspec.json.encode(_Metadata(answer["CiphertextBlob"]))

    def old_key(self, metadata: bytes | None) -> bytes | None:
        if not metadata:
            return None
        wrapped = msgspec.json.decode(metadata, type=_Metadata).ciphertext_blob
        return bytes(self._call("decrypt", CiphertextBlob=wrapped)["Plaintext"])

    def _call(self, operation: str, **arguments: Any) -> dict[str, Any]:
        if context := self._arguments.get("encryption_context"):
            arguments["EncryptionContext"] = context
        try:
            return self._aws.call("kms", operation, KeyId=self._arguments["kms_key_id"], **arguments)
        except HeadwayError as failure:
            # Its summary would blame the s3 backend.
            raise Invalid(cause_of(failure).rstrip(".")) from None

    @cached_property
    def _aws(self) -> "Aws":
        try:
            from headway.backends.kinds.s3.aws import Aws
        except ImportError:
            raise Invalid(
                "its library is not installed. In headway's environment, run `pip install boto3`"
            ) from None
        settings = {name: each for name, each in self._arguments.items() if name != "kms_key_id"}
        return Aws(settings, self._machine, one_line(f"KMS key {self._arguments['kms_key_id']}"))
