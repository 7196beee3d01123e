"""Stand-ins for decoding, which a worker process can import."""

import os
import resource


def crash(*_):
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.abort()
