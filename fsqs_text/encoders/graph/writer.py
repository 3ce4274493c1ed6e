"""Writing an ONNX graph node by node, with its weights in a file beside it."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_FUSED = ("BiasGelu", "FastGelu", "MatMulIntegerToFloat", "MultiHeadAttention")  # ONNX Runtime's own operators
_PAGE = 4096


class GraphWriter:
    """Collects nodes. Large constants go straight to `weights`, so that the model is never twice in memory."""

    def __init__(self, weights: BinaryIO) -> None:
        self._weights = weights
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def node(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add an operator, whose inputs are earlier outputs' names or constants. Return its output's name."""
        names = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        output, domain = f"{operator}{len(self._nodes)}", "com.microsoft" if operator in _FUSED else ""
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any) -> str:
        """Add an array or a tensor, and return its name."""
        array, name = np.asarray(value.detach() if hasattr(value, "detach") else value), f"c{len(self._constants)}"
        if array.nbytes < 16 * _PAGE:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        self._weights.write(bytes(-self._weights.tell() % _PAGE))
        place = {"location": Path(self._weights.name).name, "offset": self._weights.tell(), "length": array.nbytes}
        for key, setting in place.items():
            tensor.external_data.add(key=key, value=str(setting))
        self._weights.write(np.ascontiguousarray(array).data)
        self._constants.append(tensor)
        return name

    def save(self, path: Path, inputs: list[str], output: str) -> None:
        """Write a graph from integer inputs [texts, tokens] to one float output."""
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"]) for name in inputs],
            [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)],
            self._constants,
        )
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        path.write_bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())
