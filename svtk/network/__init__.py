"""Neural networks in ONNX form: ours and published ones. Only `training/` imports torch."""
