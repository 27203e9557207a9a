"""The columns that a user's pandera model declares. It is loaded in a worker, and the answer is cached."""

import json
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from fullcount.digests import digest_of
from fullcount.disk import replacing
from fullcount.errors import FullcountError
from fullcount.project.columns import Column, Tabular
from fullcount.project.graph import Project
from fullcount.user_code.identity import python_parts
from fullcount.workers.pool import Pool

_Declared = TypeVar("_Declared", bound=Tabular)
_SCHEMA_SECONDS = 120


def with_model_columns(project: Project, declared: _Declared) -> _Declared:
    """Add the columns of the user's pandera model. The project file keeps the last word on how each is read."""
    if not declared.pandera_model:
        return declared
    identity = digest_of(python_parts(project.root, declared.pandera_model))
    cached = project.state_folder / "schemas" / f"{identity}.json"
    if not cached.exists():
        pool = Pool(project.root, 1)
        try:
            ending = pool.submit(partial(_columns_of, project.root, declared.pandera_model), _SCHEMA_SECONDS).result()
        finally:
            pool.close()
        if ending.error:
            raise FullcountError(ending.error)
        with replacing(cached) as draft:
            draft.write_text(json.dumps(ending.value))
    columns = {name: Column.model_validate(column) for name, column in json.loads(cached.read_text()).items()}
    return declared.but(columns=columns | declared.columns)


def _columns_of(root: Path, reference: str) -> dict[str, dict[str, Any]]:
    from asset_checks.schema.user_model import UserSchema

    return UserSchema(root, reference).columns()
