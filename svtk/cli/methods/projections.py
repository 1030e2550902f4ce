"""Stages that train and apply linear projections."""

import heapq
from collections.abc import Callable, Iterator
from typing import Any

import click
import numpy as np

from svtk.cli.stage import COUNT, PATH, POSITIVE, SHARE, arguments, log, options, seed_option, stage
from svtk.errors import InputError
from svtk.io.provenance import digest, require_same
from svtk.io.text import read_map
from svtk.models.projection import load_projection, save_projection
from svtk.seeding import generator
from svtk.stages.inputs import entries, map_table, open_vectors, transformed
from svtk.vectors import projections

_training_options = options(
    arguments("VECTORS:... PROJECTION"),
    click.option(
        "--utt2spk",
        type=PATH,
        multiple=True,
        help="`key class` lines; a second file maps those classes in turn. Default: each entry is a class of parts.",
    ),
    click.option("--sample", type=COUNT, default=0, help="Train on this many entries, drawn at random; 0 for all."),
    seed_option,
)
_regularisation_option = click.option(
    "--regularisation", type=POSITIVE, default=1.0, help="Added to the within-class variances, in units of their mean."
)


def _train(
    train: Callable[[np.ndarray, list[str]], projections.Projection],
    vectors: tuple[str, ...], projection: str, utt2spk: tuple[str, ...], sample: int, seed: int,
) -> None:  # fmt: skip
    tables, maps = [open_vectors(name) for name in vectors], [(name, read_map(name)) for name in utt2spk]

    def labelled() -> Iterator[tuple[float, str, np.ndarray]]:
        width = None
        for number, table in enumerate(tables):
            require_same(tables[0], table)
            if width:
                table.expect_columns(width, tables[0].name)
            for key, array in entries(table, "entries"):
                label, width = key, array.shape[-1]
                for name, classes in maps:
                    if label not in classes:
                        raise InputError(f"{name}: no class for {label!r} of {table.name}")
                    label = classes[label]
                yield (
                    generator(seed, f"{number} {key}").random(),
                    label if maps else f"{number} {key}",
                    np.atleast_2d(array),
                )

    # Sorting by ticket also makes the result independent of the entries' order.
    chosen = heapq.nsmallest(sample or 1 << 60, labelled(), key=lambda item: item[0])
    labels = [label for _, label, rows in chosen for _ in rows]
    matrix = np.concatenate([rows for _, _, rows in chosen])
    del chosen
    result = train(matrix, labels)
    save_projection(projection, result, tables[0].record)
    log.info("%d directions from %d vectors", len(result.basis), len(matrix))


@stage("train-lda --utt2spk data/train/utt2spk ark:train.ark lda.npz")
@_training_options
@click.option("--rank", type=click.IntRange(1), help="Dimensions kept. Default: one fewer than the classes.")
@_regularisation_option
def train_lda(rank: int | None, regularisation: float, **data: Any) -> None:
    """Train a regularised Fisher LDA."""
    _train(lambda vectors, labels: projections.train_lda(vectors, labels, regularisation, rank), **data)


@stage("train-nap --rank 64 --utt2spk data/train/utt2spk ark:train.ark nap.npz")
@_training_options
@click.option("--rank", type=click.IntRange(1), default=64, help="Directions removed.")
@click.option("--max-rank-share", type=SHARE, help="For small sets: lower the rank to this share of the vectors.")
@click.option("--one-class", is_flag=True, help="Use no labels: remove the directions in which all vectors vary most.")
def train_nap(rank: int, max_rank_share: float | None, one_class: bool, **data: Any) -> None:
    """Train a nuisance attribute projection, which also centres."""

    def train(vectors: np.ndarray, labels: list[str]) -> projections.Projection:
        labels = [""] * len(labels) if one_class else labels
        most = rank if max_rank_share is None else max(1, int(max_rank_share * (len(labels) - len(set(labels)))))
        return projections.train_nap(vectors, labels, min(rank, most))

    _train(train, **data)


@stage("train-wccn --utt2spk data/train/utt2spk ark:train.ark wccn.npz")
@_training_options
@click.option("--rank", type=click.IntRange(1), help="Whiten only this many leading directions. Default: all.")
@_regularisation_option
def train_wccn(rank: int | None, regularisation: float, **data: Any) -> None:
    """Train a within-class covariance normalisation, which also centres."""
    _train(lambda vectors, labels: projections.train_wccn(vectors, labels, regularisation, rank), **data)


@stage("apply-projection lda.npz ark:vectors.ark ark:projected.ark")
@arguments("PROJECTION VECTORS: PROJECTED:")
def apply_projection(projection: str, vectors: str, projected: str) -> None:
    """Apply an LDA, NAP or WCCN."""
    loaded, table = load_projection(projection), open_vectors(vectors)
    require_same(loaded, table)
    if table.record.taylor and len(table.record.taylor["orders"]) > 1:
        raise InputError(f"{vectors}: expected one Taylor order, found several: a projection would mix them")
    model = loaded.model
    name = "projection " + digest(*(array for array in vars(model).values() if array is not None))
    map_table(table, projected, transformed(table.record, name), model.apply)
