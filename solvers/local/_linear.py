"""On AMD's CPUs, torch's default library multiplies matrices at half the speed of oneDNN."""

from typing import Any

import torch
from torch import Tensor


class OneDNNLinear(torch.nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        if input.numel() <= self.in_features:  # an idle expert has no row, and one gains nothing
            return super().forward(input)
        return super().forward(input.to_mkldnn()).to_dense()


def speed_up_linear_layers(model: Any) -> None:
    if model.device.type == "cpu" and model.dtype == torch.float32 and _onednn_is_faster():
        for layer in model.modules():
            if type(layer) is torch.nn.Linear:
                layer.__class__ = OneDNNLinear


def _onednn_is_faster() -> bool:
    cpu: Any = getattr(torch.cpu, "get_capabilities", dict)()  # older torch does not say
    amd_with_avx512 = cpu.get("cpu_name", "").startswith("AMD") and cpu.get("avx512_f")
    return bool(amd_with_avx512 and torch.backends.mkldnn.is_available())  # type: ignore[no-untyped-call]
