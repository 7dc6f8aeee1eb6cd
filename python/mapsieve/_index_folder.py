"""The folder of an index that is written in parts, on a shared disk or in a bucket."""

import contextlib
import json
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyarrow import fs

from ._process import Error, UsageError

MANIFEST = "mapsieve-index.json"
ROWS, SEGMENTS = "_rows", "_geometry"
_OWN_NAMES = {MANIFEST, ROWS, SEGMENTS, "geometry.bin", "counts.bin"}


@dataclass(frozen=True)
class IndexFolder:
    """Each process opens the file system anew, with its own keys, so that none are sent around."""

    path: str
    filesystem: Any = None
    # Every file of one build has this in its path, so an earlier index stays whole until the end.
    build: str = field(default_factory=lambda: uuid.uuid4().hex[:12])

    def _open(self) -> tuple[Any, str]:
        scheme, is_url, rest = self.path.partition("://")
        if self.filesystem is not None:
            return self.filesystem, (rest if is_url else self.path).rstrip("/")
        if not is_url:
            return fs.LocalFileSystem(), Path(self.path).as_posix()
        if scheme in ("file", "hdfs"):
            filesystem, root = fs.FileSystem.from_uri(self.path)
            return filesystem, root.rstrip("/")
        if scheme not in ("s3", "s3a"):
            raise UsageError(f"for {scheme}://, pass a pyarrow file system as 'filesystem'")
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
        endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
        return fs.S3FileSystem(endpoint_override=endpoint), rest.rstrip("/")

    def _list(self, folder: str = "", recursive: bool = True) -> dict[str, Any]:
        filesystem, root = self._open()
        selector = fs.FileSelector(f"{root}/{folder}".rstrip("/"), True, recursive)
        return {info.path[len(root) + 1 :]: info for info in filesystem.get_file_info(selector)}

    def check_replaceable(self) -> None:
        if others := sorted(set(self._list(recursive=False)) - _OWN_NAMES):
            raise UsageError(f"{self.path}: it holds '{others[0]}', so it is no index to replace")

    def upload(self, source: Path, path: str) -> None:
        filesystem, root = self._open()
        if filesystem.type_name == "local":
            filesystem.create_dir(posixpath.dirname(f"{root}/{path}"))
        with source.open("rb") as file, filesystem.open_output_stream(f"{root}/{path}") as output:
            shutil.copyfileobj(file, output, 1 << 20)

    def publish(self, manifest: dict[str, Any], scratch: Path) -> None:
        """Writes the manifest, once all that it names is there. That makes the folder an index."""
        present = self._list()
        if missing := [path for path in _paths_in(manifest) if path not in present]:
            raise Error(f"{self.path}: {missing[0]} is missing; all executors must share the path")
        (scratch / MANIFEST).write_text(json.dumps(manifest, indent=1), encoding="utf-8")
        filesystem, root = self._open()
        unfinished = f"{SEGMENTS}/{self.build}/manifest"
        self.upload(scratch / MANIFEST, unfinished)
        filesystem.move(f"{root}/{unfinished}", f"{root}/{MANIFEST}")

    def remove_unused(self, manifest: dict[str, Any] | None) -> None:
        """Removes what a manifest does not name or, without one, what this build has written."""
        filesystem, root = self._open()
        used = {MANIFEST, *_paths_in(manifest)} if manifest else set()
        for path, info in self._list().items():
            if info.is_file and path not in used and (manifest or f"/{self.build}/" in path):
                with contextlib.suppress(OSError):
                    filesystem.delete_file(f"{root}/{path}")


def _paths_in(manifest: dict[str, Any]) -> Iterable[str]:
    yield from (file["path"] for file in manifest["rows"] + manifest["segments"])
    yield manifest["counts"]
