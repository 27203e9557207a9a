"""Look at the registry for the watchdog, which starts this as a program so that it need not import MLflow itself."""

import sys

from fullcount.releases.following import follow
from fullcount.releases.managed import managed
from fullcount.releases.reconciler import Pass
from fullcount.site import open_site


def main(root: str, *names: str) -> None:
    """No model is loaded, and no drift is ended."""
    with open_site(root) as site:
        for model in (managed(site, name) for name in names):
            follow(model, probe=False) if model.theirs else Pass(model).run()


if __name__ == "__main__":
    main(*sys.argv[1:])
