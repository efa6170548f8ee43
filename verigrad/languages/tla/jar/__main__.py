"""For setup: tries once to fetch the official TLC, and says which jar is in use."""

import sys
from http.client import HTTPException

from verigrad.errors import UserError
from verigrad.languages.tla import jar


def main() -> None:
    try:
        jar.download()
    except (OSError, HTTPException) as error:
        print(f"Could not fetch the official TLC release: {error}")
    try:
        chosen = jar.choose()
    except UserError as error:
        sys.exit(str(error))
    print(f"Using TLC {chosen.version} ({chosen.origin}), sha256 {chosen.sha256}")


if __name__ == "__main__":
    main()
