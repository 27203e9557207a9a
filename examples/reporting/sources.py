import json
from urllib.request import urlopen


def payments(partition):
    """Yield a day's pages, and return the total that the API states."""
    page = 0
    while page is not None:
        with urlopen(f"http://127.0.0.1:9200/payments/{partition}/{page}", timeout=30) as reply:
            answer = json.load(reply)
        yield answer["data"]
        page = answer["next"]
    return answer["total"]
