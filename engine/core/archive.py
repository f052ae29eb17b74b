"""Records in a ZIP file, as JSON and `.npy` members. Reading runs no code, and believes no declared size."""

import io
import json
import math
import zipfile
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np
from pydantic import BaseModel

from engine.core.records import Array, Record, fields_of, require

Json = Any
Kind = TypeVar("Kind", bound=Record)

ARRAY_MARK = "$array"  # {"$array": MEMBER} stands for the array in that member


def write_record(archive: zipfile.ZipFile, name: str, record: Record) -> None:
    """Writes `NAME.json`, and each of the record's arrays as `NAME/N.npy`."""
    arrays: dict[str, Array] = {}

    def plain(value: object) -> object:
        if isinstance(value, np.ndarray):
            member = f"{name}/{len(arrays)}.npy"
            arrays[member] = value
            return {ARRAY_MARK: member}
        if isinstance(value, BaseModel):
            return fields_of(value)
        if is_dataclass(value):
            return vars(value)
        raise TypeError(f"{type(value).__name__} is not plain data")

    archive.writestr(f"{name}.json", json.dumps(record, default=plain))
    for member, array in arrays.items():
        with archive.open(member, "w", force_zip64=True) as target:
            np.save(target, array, allow_pickle=False)


class ArchiveReader:
    """Reads records from an archive, up to a total size: one array that is named many times counts each time."""

    def __init__(self, archive: zipfile.ZipFile, limit_bytes: float = math.inf) -> None:
        self._archive = archive
        self._left_bytes = limit_bytes

    def json(self, member: str) -> Json:
        """Returns a member's JSON, in which arrays are still marks."""
        return json.loads(self._bytes(member))

    def array(self, mark: Json) -> Array:
        """Returns the array that a mark stands for."""
        return _parse_array(self._bytes(mark[ARRAY_MARK]))

    def record(self, content: Json, kind: type[Kind]) -> Kind:
        """Returns the checked record that some JSON describes."""
        return kind.model_validate(self._with_arrays(content))

    def _with_arrays(self, content: Json) -> object:
        if isinstance(content, list):
            return [self._with_arrays(item) for item in content]
        if not isinstance(content, dict):
            return content
        if list(content) == [ARRAY_MARK]:
            return self.array(content)
        return {name: self._with_arrays(item) for name, item in content.items()}

    def _bytes(self, member: str) -> bytes:
        size_bytes = self._archive.getinfo(member).file_size
        require(size_bytes <= self._left_bytes, "it is too large")
        self._left_bytes -= size_bytes
        with self._archive.open(member) as source:
            return source.read(size_bytes + 1)  # `ZipFile.read` would unpack more than is declared


def _parse_array(data: bytes) -> Array:
    """Unlike `numpy.load`, this never allocates the size that a header claims."""
    stream = io.BytesIO(data)
    require(np.lib.format.read_magic(stream) == (1, 0), "unknown array format")
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    require(dtype.kind in "biuf" and not fortran_order, "not an array of numbers")
    require(math.prod(max(length, 1) for length in shape) <= max(len(data), 2**20), "impossible array shape")
    return np.frombuffer(data, dtype, offset=stream.tell()).reshape(shape).copy()
