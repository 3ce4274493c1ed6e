"""BERT-like models as ONNX graphs: written once, checked against PyTorch, and run by ONNX Runtime."""
