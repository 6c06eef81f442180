"""Everything that touches the outside: files, the database, HTTP and the shell.

The numerical libraries read these variables as they load, so they are set before any is imported.
"""

import os
import sys

from model.cores import CORES

if sys.platform == "darwin":  # the torch and FAISS wheels each bring an OpenMP runtime, and crash together
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")
if os.cpu_count() != CORES:  # torch, FAISS, OpenBLAS and Arrow all size their pools by this
    os.environ.setdefault("OMP_NUM_THREADS", str(CORES))
# An idle thread sleeps. By default it spins, on a core that the thread it waits for may need.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # the least: 2^4 cycles
