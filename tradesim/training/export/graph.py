"""A policy as one ONNX graph that an old runtime accepts. It needs the ``export`` extra."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from tradesim.account.actions import ACTION_SIZE
from tradesim.account.observation import ACCOUNT_SIZE
from tradesim.base.arrays import Singles
from tradesim.base.errors import TradesimError
from tradesim.base.plugins import blamed_on
from tradesim.features.windows import TIME_SIZE
from tradesim.training.forecast.forecaster import Forecaster, outlook
from tradesim.training.forecast.prospects import Costs
from tradesim.training.policy import Policy
from tradesim.training.scaling import INPUT_LIMIT

OPSET, IR_VERSION = 17, 8
"""MetaTrader 5 documents ONNX Runtime 1.14, which reads no later IR."""
OUTPUT = "action"
OPERATORS = frozenset(
    """Abs Add And ArgMax ArgMin AveragePool BatchNormalization Cast Ceil Clip Concat Constant ConstantOfShape Conv Cos
    CumSum Div Einsum Elu Equal Erf Exp Expand Flatten Floor GRU Gather GatherElements Gemm GlobalAveragePool Greater
    GreaterOrEqual HardSigmoid Identity IsNaN LSTM LayerNormalization LeakyRelu Less LessOrEqual Log LogSoftmax MatMul
    Max MaxPool Min Mod Mul Neg Not Or PRelu Pad Pow Range Reciprocal ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum Relu Reshape Round Selu Shape Sigmoid Sign Sin Slice Softmax Softplus Split Sqrt Squeeze Sub Tanh Tile
    Transpose Unsqueeze Where""".split()  # noqa: SIM905 (a list would take 80 lines)
)
"""Those that ONNX Runtime 1.14 runs on a CPU, and that draw no random numbers."""


class _WithScaler(nn.Module):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        scaler, self.actor = policy.scaler, policy.actor
        self.full_edge, self.forecaster = policy.full_edge, None
        if policy.forecaster:
            tensors: dict[str, Any] = {name: torch.tensor(array) for name, array in vars(policy.forecaster).items()}
            self.forecaster = Forecaster(**tensors)
        self.may_be_unknown = bool(policy.settings.extra_features)
        self.window_scale = (torch.tensor(scaler.feature_mean), torch.tensor(scaler.feature_spread))
        self.account_scale = (torch.tensor(scaler.account_mean), torch.tensor(scaler.account_spread))

    def forward(self, window: Tensor, time: Tensor, account: Tensor, costs: Tensor | None = None) -> Tensor:
        if self.may_be_unknown:
            window = torch.where(window.isnan(), self.window_scale[0], window)
        market = torch.cat([_standardised(window, *self.window_scale).flatten(1), time], dim=1)
        if self.forecaster and costs is not None:
            market = torch.cat(
                [outlook(torch.cat([self.forecaster(market), costs], dim=1), self.full_edge), time], dim=1
            )
        return self.actor.act(self.actor.encode(market), _standardised(account, *self.account_scale), False)


def _standardised(values: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
    return ((values - mean) / spread).clamp(-INPUT_LIMIT, INPUT_LIMIT)


def input_shapes(policy: Policy) -> dict[str, tuple[int, ...]]:
    window = (1, policy.settings.window_bars, len(policy.settings.feature_names))
    shapes = {"window": window, "time": (1, TIME_SIZE), "account": (1, ACCOUNT_SIZE)}
    return shapes | {"costs": (1, len(Costs._fields))} if policy.forecaster else shapes


def onnx_bytes(policy: Policy, description: str) -> bytes:
    """Return the policy's mean, from unscaled inputs."""
    shapes, file = input_shapes(policy), io.BytesIO()
    example = tuple(torch.zeros(shape) for shape in shapes.values())
    torch._C._jit_set_onnx_log_output_stream("stderr")  # On a failure it prints its graph, which is not JSON.
    # The tracing exporter: the newer one cannot be held to this opset. It warns of its age, and of every fixed shape.
    with warnings.catch_warnings(), blamed_on("Writing the policy as ONNX"):
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _WithScaler(policy).eval(),
            example,
            file,  # type: ignore[arg-type]
            input_names=list(shapes),
            output_names=[OUTPUT],
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    if others := sorted({node.op_type for node in model.graph.node} - OPERATORS):
        raise TradesimError(
            f"The policy uses {', '.join(others)}. An exported one may draw no random numbers, and may use only "
            "operators that MetaTrader 5's runtime is known to have."
        )
    # The exporter drops an input that the policy ignores, and leaves some sizes open. An EA needs both fixed.
    del model.graph.input[:], model.graph.output[:]
    model.graph.input.extend(_declared(name, shape) for name, shape in shapes.items())
    model.graph.output.append(_declared(OUTPUT, (1, ACTION_SIZE)))
    model.ir_version, model.doc_string = IR_VERSION, description
    onnx.checker.check_model(model, full_check=True)
    content: bytes = model.SerializeToString()
    return content


def _declared(name: str, shape: tuple[int, ...]) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)


def run_onnx(content: bytes, inputs: Mapping[str, Singles]) -> Singles:
    """Return an action for each row of ``inputs``, asked for one at a time as an EA would."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    with blamed_on("Running the exported policy"):
        session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        rows = [{name: values[row : row + 1] for name, values in inputs.items()} for row in range(len(inputs["time"]))]
        return np.concatenate([session.run([OUTPUT], row)[0] for row in rows])
