"""The training loop: on a CPU or a GPU, in one process or under torchrun, and resumable.

Steps come in rounds. A round's batches depend on the seed, the process and the round's number alone, so a run that is
resumed after a round ends where an unbroken one does.
"""

import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import distributed, nn
from torch.utils.data import DataLoader, Dataset

from svtk.errors import InputError
from svtk.network.settings import Schedule
from svtk.seeding import generator

Batches = list[tuple[np.ndarray, np.ndarray]]  # inputs and labels
MakeBatches = Callable[["np.random.Generator", int, int], Batches]  # (rng, count, size)
ROUND = 100  # steps, or a tenth of a short run
WARM_UP = 0.02  # of the steps
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Rounds(Dataset):
    make: MakeBatches
    schedule: Schedule
    rank: int

    @property
    def length(self) -> int:
        return max(1, min(ROUND, self.schedule.steps // 10))

    def __getitem__(self, first: int) -> Batches | InputError:
        count = min(self.length, self.schedule.steps - first)
        try:
            return self.make(generator(self.schedule.seed, f"{self.rank} {first}"), count, self.schedule.batch)
        except InputError as error:  # raised in a worker, it would come back with a traceback in its message
            return error


def _unchanged(batches: Batches) -> Batches:
    return batches


@contextmanager
def _device() -> Iterator[torch.device]:
    """This process's GPU, or else the CPU. Under torchrun it joins the other processes."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        torch.cuda.set_device(device := torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0))))
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    yield device
    if distributed.is_initialized():
        distributed.destroy_process_group()


def _has_bfloat16(device: torch.device) -> bool:
    """Whether it has instructions for bfloat16. Without them, float32 is the faster."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def _optimisers(model: nn.Module, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Muon for the layers' matrices, since it needs fewer steps than Adam, and AdamW for the rest."""
    matrices = [each.weight for each in model.modules() if isinstance(each, nn.Linear)]
    others = [each for each in model.parameters() if not any(each is matrix for matrix in matrices)]
    groups = [{"params": [each], "weight_decay": schedule.weight_decay * (each.ndim > 1)} for each in others]
    return [
        torch.optim.Muon(matrices, weight_decay=schedule.weight_decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(groups, fused=True),
    ]


def fit(model: nn.Module, make: MakeBatches, schedule: Schedule, checkpoint: Path, workers: int) -> bool:
    """Minimise `model(inputs, labels, share of the steps done)`. True in the one process that should write the result.

    `checkpoint` is read if it exists, and written after each round. `workers` more processes make the batches.
    """
    with _device() as device:
        rank = distributed.get_rank() if distributed.is_initialized() else 0
        optimisers, step = _optimisers(model.to(device), schedule), 0
        parts: list[nn.Module | torch.optim.Optimizer] = [model, *optimisers]
        if checkpoint.exists():
            step, *states = torch.load(checkpoint, device, weights_only=True)
            for part, state in zip(parts, states, strict=True):
                part.load_state_dict(state)
            log.info("resuming from step %d", step)
        shared = nn.parallel.DistributedDataParallel(model) if distributed.is_initialized() else model
        rounds = _Rounds(make, schedule, rank)
        firsts = range(step, schedule.steps, rounds.length)
        start, due, bfloat16 = (time.monotonic(), step), 0.0, _has_bfloat16(device)
        for batches in DataLoader(rounds, None, sampler=firsts, num_workers=workers, collate_fn=_unchanged):
            if isinstance(batches, InputError):
                raise batches
            total = torch.zeros((), device=device)
            for batch in batches:
                step += 1
                done = step / schedule.steps
                with torch.autocast(device.type, torch.bfloat16, bfloat16):
                    loss = shared(*(torch.from_numpy(each).to(device) for each in batch), done)
                loss.backward()
                total += loss.detach()
                for optimiser in optimisers:
                    for group in optimiser.param_groups:
                        group["lr"] = schedule.learning_rate * min(done / WARM_UP, 1 - done + 1 / schedule.steps)
                    optimiser.step()
                    optimiser.zero_grad()
            if not total.isfinite():
                raise InputError(f"the loss is no longer finite at step {step}: lower --learning-rate")
            if rank == 0:
                partial = checkpoint.with_suffix(".partial")
                torch.save([step, *(part.state_dict() for part in parts)], partial)
                partial.replace(checkpoint)
                if (now := time.monotonic()) > due:
                    minutes, due = (now - start[0]) / (step - start[1]) * (schedule.steps - step) / 60, now + 30
                    mean = total.item() / len(batches)
                    log.info("step %d of %d: loss %.3f, %.0f minutes left", step, schedule.steps, mean, minutes)
    model.cpu().eval()
    return rank == 0
