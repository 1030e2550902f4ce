"""Layers on activations shaped (batch, time, channels), where each is one matrix product, which a CPU runs best."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Dense(nn.Module):
    """A linear map of `taps` frames that lie `dilation` apart, then batch normalisation: (B, T, I) -> (B, T, O)."""

    def __init__(self, inputs: int, outputs: int, taps: int = 1, dilation: int = 1) -> None:
        super().__init__()
        self.taps, self.dilation = taps, dilation
        self.linear = nn.Linear(taps * inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        """Zeros stand for the frames beyond the ends."""
        if self.taps > 1:
            reach = self.taps // 2 * self.dilation
            x = functional.pad(x, (0, 0, reach, reach))
            x = torch.cat([x[:, at : at - 2 * reach or None] for at in range(0, 2 * reach + 1, self.dilation)], 2)
        x = self.linear(x)
        return self.norm(x.flatten(0, 1)).view_as(x)


class Convolution(nn.Module):
    """A convolution over time and frequency, batch normalisation and ReLU: (B, I, T, F) -> (B, O, T', F')."""

    def __init__(self, inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int]) -> None:
        super().__init__()
        self.kernel, self.stride = kernel, stride
        self.linear = nn.Linear(inputs * kernel[0] * kernel[1], outputs, bias=False)  # Muon takes matrices alone
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        """The weights are viewed channels-last, as the activations are."""
        weight = self.linear.weight.view(len(self.linear.weight), *self.kernel, -1).permute(0, 3, 1, 2)
        padding = self.kernel[0] // 2, self.kernel[1] // 2
        return self.norm(functional.conv2d(x, weight, None, self.stride, padding)).relu_()
