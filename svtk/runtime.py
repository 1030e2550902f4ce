"""onnxruntime, which runs every network: the speech detector, our speaker network and published ones."""

import os
from typing import Any

from svtk.errors import InputError

OLDEST = 1, 29  # earlier ones pool wrongly, which changes CAM++'s embeddings without a word


def open_session(content: bytes) -> Any:
    """An `InferenceSession` on one thread, for an ONNX model that names no other file. Threads may share it."""
    # onnxruntime's own builds report their use to Microsoft, unless this is set before they load.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    if tuple(map(int, onnxruntime.__version__.split(".")[:2])) < OLDEST:  # another package may have installed its own
        raise InputError(f"expected onnxruntime {OLDEST[0]}.{OLDEST[1]} or later, found {onnxruntime.__version__}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # jobs share the cores; errors are raised
    options.enable_mem_pattern = False  # it plans memory for each new length of input, and lengths seldom repeat
    # Otherwise a network in someone else's system folder could name files in the working directory.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    try:
        return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's exceptions have no base class of their own
        raise InputError(f"onnxruntime cannot load the model: {' '.join(str(error).split())}") from None
