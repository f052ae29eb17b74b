"""Results as plain data: frozen records of numbers, text and arrays, stored in a ZIP of JSON and `.npy` files."""

import io
import json
import math
import re
import zipfile
from collections.abc import Iterator
from typing import Annotated, Any, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PlainValidator

from engine.core.i18n import _

Array = NDArray[Any]
Found = TypeVar("Found")


def _array_of(dtype: type) -> PlainValidator:
    def convert(value: object) -> Array:
        array = np.asarray(value)
        if array.size and not np.can_cast(array.dtype, dtype, "same_kind"):
            raise ValueError(f"expected an array of {dtype.__name__}, not {array.dtype}")
        return np.ascontiguousarray(array, dtype)

    return PlainValidator(convert)


# Field types. Each casts to one dtype in C order, so that a kernel compiles once.
Float32s = Annotated[Array, _array_of(np.float32)]
Floats = Annotated[Array, _array_of(np.float64)]
Ints = Annotated[Array, _array_of(np.int32)]
Flags = Annotated[Array, _array_of(np.bool_)]
Bytes = Annotated[Array, _array_of(np.uint8)]


class Record(BaseModel):
    """A step's result, or part of one. Validators check whatever a kernel relies on, since files can be altered."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        return type(self)(**fields_of(self) | changes)


def require(condition: object, problem: str) -> None:
    """For validators: refuse a record that breaks one of its own rules."""
    if not condition:
        raise ValueError(problem)


class Notice(Record):
    """Something that the user should know. It is stored untranslated, and `str` gives it in their language."""

    template: str
    values: dict[str, str]

    def __str__(self) -> str:
        return re.sub(r"\{(\w+)\}", lambda field: self.values.get(field[1], field[0]), _(self.template))


def notice(template: str, **values: object) -> Notice:
    """`template` has plain `{name}` fields, and is marked for translation by this call."""
    return Notice(template=template, values={name: str(value) for name, value in values.items()})


def find_all(value: object, kind: type[Found]) -> Iterator[Found]:
    """Every instance of `kind` within records, settings and their containers."""
    if isinstance(value, kind):
        yield value
    elif isinstance(value, BaseModel):
        yield from find_all(fields_of(value), kind)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from find_all(item, kind)


def fields_of(model: BaseModel) -> dict[str, Any]:
    return {name: getattr(model, name) for name in type(model).model_fields}


def write_record(archive: zipfile.ZipFile, name: str, record: Record) -> None:
    """Write `NAME.json`, and each array as `NAME/N.npy`."""
    arrays: list[Array] = []

    def plain(value: object) -> object:
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return {"$array": len(arrays) - 1}
        if isinstance(value, BaseModel):
            return fields_of(value)
        raise TypeError(f"{type(value).__name__} is not plain data")

    archive.writestr(f"{name}.json", json.dumps(record, default=plain))
    for number, array in enumerate(arrays):
        with archive.open(f"{name}/{number}.npy", "w", force_zip64=True) as target:
            np.save(target, array, allow_pickle=False)


Kind = TypeVar("Kind", bound=Record)


def read_record(archive: zipfile.ZipFile, name: str, kind: type[Kind]) -> Kind:
    unread = set(archive.namelist())

    def restore(entry: dict[str, Any]) -> Any:
        if not isinstance(entry.get("$array"), int) or len(entry) > 1:
            return entry
        member = f"{name}/{entry['$array']}.npy"
        unread.remove(member)  # one array named many times would multiply the memory that a file can claim
        return _read_array(read_member(archive, member))

    return kind.model_validate(json.loads(read_member(archive, f"{name}.json"), object_hook=restore))


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unlike `archive.read`, this never unpacks more than the size that the archive declares."""
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


def _read_array(data: bytes) -> Array:
    """Unlike `numpy.load`, this never allocates the size that a header claims."""
    stream = io.BytesIO(data)
    require(np.lib.format.read_magic(stream) == (1, 0), "unknown array format")
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    require(dtype.kind in "biuf" and not fortran_order, "not an array of numbers")
    require(math.prod(max(length, 1) for length in shape) <= max(len(data), 2**20), "impossible array shape")
    return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape).copy()
