"""The speaker network, and the classifier that trains it."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from svtk.network.settings import SpeakerTask
from svtk.network.training.layers import Convolution, Dense

HEADS = 8  # of the attention: each weighs the frames for its own share of the channels


class ResidualBlock(nn.Module):
    """A bottleneck over three frames, scaled by squeeze-and-excitation and added to its (B, T, width) input."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        half = width // 2
        self.layers = nn.Sequential(
            Dense(width, half), nn.ReLU(), Dense(half, half, 3, dilation), nn.ReLU(), Dense(half, width)
        )
        self.excite = nn.Sequential(nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, width), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        """(B, T, width) -> (B, T, width)."""
        y = self.layers(x)
        if self.training:
            means = y.mean(1, keepdim=True)
        else:  # the same, but slower to train; onnxruntime can run this one on integers
            means = functional.adaptive_avg_pool1d(y.transpose(1, 2), 1).transpose(1, 2)
        return torch.addcmul(x, y, self.excite(means)).relu_()


class SpeakerNetwork(nn.Module):
    """Convolutions over time and frequency, residual blocks over time, attentive statistics, and a linear map."""

    def __init__(self, bands: int, task: SpeakerTask) -> None:
        super().__init__()
        planes, width = task.planes, task.width
        self.convolutions = nn.Sequential(
            Convolution(1, planes // 2, (5, 3), (2, 1)),
            Convolution(planes // 2, planes, (3, 3), (1, 2)),
            Convolution(planes, planes, (3, 3), (1, 2)),
        )
        blocks = [ResidualBlock(width, 1 + number % 4) for number in range(task.blocks)]
        self.frames = nn.Sequential(Dense(planes * (bands // 4), width), nn.ReLU(), *blocks)
        self.expand = nn.Sequential(Dense(width, 2 * width), nn.ReLU())
        self.attention = nn.Sequential(nn.Linear(width, width // 8), nn.Tanh(), nn.Linear(width // 8, HEADS))
        self.embed = nn.Sequential(nn.BatchNorm1d(4 * width), nn.Linear(4 * width, task.size, bias=False))

    def forward(self, bands: Tensor, spans: Tensor | None = None) -> Tensor:
        """(B, T, bands) normalised log energies -> (B, size) embeddings.

        With (W, 2) `spans`, each a first frame and the one after the last, there are B W: each pools one span alone.
        """
        batch = len(bands)  # sizes that are plain numbers cost nothing in the exported graph
        x = self.convolutions(bands[:, :, :, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        x = self.frames(x.reshape(batch, -1, int(x.shape[2] * x.shape[3])))
        logits = self.attention(x).transpose(1, 2)[:, :, None]
        if spans is not None:
            firsts = 2 * torch.arange(logits.shape[3])  # a row of x stands for two frames
            logits = logits + torch.where((spans[:, :1] <= firsts + 1) & (firsts < spans[:, 1:]), 0, -torch.inf)
        weights, x = logits.softmax(3), self.expand(x)
        channels = int(x.shape[2])
        x = x.reshape(batch, -1, HEADS, channels // HEADS).transpose(1, 2).contiguous()
        mean, square = ((weights @ each).transpose(1, 2).reshape(-1, channels).float() for each in (x, x * x))
        return self.embed(torch.cat([mean, (square - mean * mean).clamp(min=1e-4).sqrt()], 1))


class MarginClassifier(nn.Module):
    """Additive-margin softmax: the logit of a class is scale x (cosine - margin if it is the true class)."""

    def __init__(self, network: SpeakerNetwork, classes: int, task: SpeakerTask) -> None:
        super().__init__()
        self.network, self.task = network, task
        self.centres = nn.Parameter(0.05 * torch.randn(classes, task.size))

    def forward(self, crops: Tensor, classes: Tensor, done: float) -> Tensor:
        """The mean loss of (B, T, bands) crops with (B,) classes, when the share `done` of the training is over."""
        cosines = functional.linear(functional.normalize(self.network(crops).float()), self.centres).float()
        cosines = cosines / self.centres.norm(dim=1)
        margins = torch.zeros_like(cosines).scatter_(1, classes[:, None], self.task.margin * min(1.0, 3 * done))
        return functional.cross_entropy(self.task.scale * (cosines - margins), classes)
