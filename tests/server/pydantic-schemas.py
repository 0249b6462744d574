"""Prints pydantic-schemas.json: what the installed Pydantic writes for its ordinary types."""

import datetime
import decimal
import enum
import ipaddress
import json
import pathlib
from typing import Annotated, Literal

import pydantic
from pydantic import BaseModel, Field


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Leaf(BaseModel):
    kind: Literal["leaf"]


class Branch(BaseModel):
    kind: Literal["branch"]
    child: Annotated["Leaf | Branch", Field(discriminator="kind")]


TYPES: dict[str, object] = {
    "Decimal": decimal.Decimal,
    "condecimal": pydantic.condecimal(max_digits=5, decimal_places=2),
    "HttpUrl": pydantic.HttpUrl,
    "UUID4": pydantic.UUID4,
    "Path": pathlib.Path,
    "timedelta": datetime.timedelta,
    "datetime": datetime.datetime,
    "bytes": bytes,
    "SecretStr": pydantic.SecretStr,
    "IPvAnyAddress": pydantic.IPvAnyAddress,
    "IPv4Network": ipaddress.IPv4Network,
    "set": set[int],
    "tuple": tuple[int, bool],
    "dict by enum": dict[Colour, bool],
    "dict by pattern": dict[Annotated[str, Field(pattern="^a", max_length=40)], bool],
    "int64": Annotated[int, Field(ge=-(2**63), le=2**63 - 1)],
    "uint64": Annotated[int, Field(ge=0, lt=2**64)],
    "discriminated union": Branch,
}

lines = (f"  {json.dumps(name)}: {json.dumps(pydantic.TypeAdapter(kind).json_schema())}" for name, kind in TYPES.items())
print("{\n" + ",\n".join(lines) + "\n}")
