"""Stages that build a whole corpus."""

import click

from svtk.cli.stage import PATH, Number, arguments, seed_option, stage
from svtk.corpus import librispeech, synthetic
from svtk.corpus.download import OPENSLR

url_option = click.option("--url", default=OPENSLR, help="OpenSLR, or a mirror with the same MD5 sums.")


@stage("make-synthetic-corpus corpus")
@arguments("CORPUS")
@click.option("--speakers", type=click.IntRange(4, 1000), default=16, help="Speakers in each set.")
@click.option("--seconds", type=Number(0.5, 600), default=5.0, help="Length of a recording.")
@seed_option
def make_synthetic_corpus(corpus: str, speakers: int, seconds: float, seed: int) -> None:
    """Generate a small corpus of synthetic voices. Its error rates mean nothing."""
    synthetic.write_corpus(corpus, speakers, seconds, seed)


@stage("prepare-librispeech --from /data/LibriSpeech librisre")
@arguments("OUT")
@click.option("--from", "source", type=PATH, help="A LibriSpeech folder. Default: download 1.3 GB into OUT/download.")
@url_option
def prepare_librispeech(out: str, source: str | None, url: str) -> None:
    """Build the LibriSRE corpus from LibriSpeech."""
    librispeech.prepare(out, source, url)
