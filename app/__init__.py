"""Everything that touches the outside: files, the database, HTTP and the shell."""

import os
import sys

if sys.platform == "darwin":  # the torch and FAISS wheels each bring an OpenMP runtime, and crash together
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
