"""Every kind of asset. Only this module names their folders."""

from typing import Any

from fullcount.project.asset import Asset
from orchestration_assets.datasets.current import CurrentStates
from orchestration_assets.datasets.kind import Datasets
from orchestration_assets.effects.kind import Effects
from orchestration_assets.exports.kind import Exports
from orchestration_assets.feeds.kind import Feeds
from orchestration_assets.jobs.kind import Jobs
from orchestration_assets.models.followed import FollowedModels
from orchestration_assets.models.kinds import Evaluations, Models
from orchestration_assets.models.monitor_kind import Monitors
from orchestration_assets.models.release_kinds import Gates, Releases
from orchestration_assets.models.shadow_kinds import Challengers, Shadows
from orchestration_assets.protocol.kind import AssetKind
from orchestration_assets.reports.kind import Reports

_KINDS: list[AssetKind[Any]] = [
    Feeds(),
    Datasets(),
    CurrentStates(),
    Jobs(),
    Models(),
    FollowedModels(),
    Evaluations(),
    Gates(),
    Challengers(),
    Shadows(),
    Releases(),
    Monitors(),
    Reports(),
    Exports(),
    Effects(),
]
_BY_DECLARED = {kind.declared: kind for kind in _KINDS}


def kind_of(asset: Asset) -> AssetKind[Any]:
    return _BY_DECLARED[asset.kind]
