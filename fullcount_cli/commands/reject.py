from fullcount_cli.deciding import Request, answer
from fullcount_cli.output import DECIDE, AssetName, PartitionKey, Reason

PANEL = DECIDE


def command(
    asset: AssetName, key: PartitionKey = None, reason: Reason = "no reason given", request: Request = ""
) -> None:
    """Reject a waiting release or partition, exactly as it is now. Other inputs or other code need a new decision."""
    answer("reject", asset, key, reason, request)
