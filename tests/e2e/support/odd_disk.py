"""Ways to make the disk that jm writes to seem of another kind."""

import os

from harness import BUILD

# As a prefix: modes then bind root as they do any user.
AS_PLAIN_USER = (
    ("setpriv", "--bounding-set=-dac_override,-dac_read_search") if os.geteuid() == 0 else ()
)


def odd_disk(words="", nfs=None):
    """Variables for jm. programs/odd_disk.c has the words."""
    variables = {"ODD_DISK": words} | ({"ODD_DISK_NFS": nfs} if nfs else {})
    return variables | {"LD_PRELOAD": BUILD / "tests/odd_disk.so"} if words or nfs else {}
