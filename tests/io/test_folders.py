"""The rule for writing into a folder."""

import hashlib
import subprocess

import pytest

from svtk.errors import InputError
from svtk.io.folders import RECORD, output_folder
from svtk.io.text import write_lines


def write(folder, files, **options):
    with output_folder(str(folder), **options):
        for name, text in files.items():
            write_lines(str(folder / name), [text])


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {str(path.relative_to(folder)): path.read_text().strip() for path in files}


def test_a_second_run_replaces_and_removes_only_its_own(tmp_path):
    write(tmp_path, {"a": "1", "sub/b": "2"})
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, {"a": "3", "c": "4"})
    assert contents(tmp_path) == {"a": "3", "c": "4", "notes": "mine"}
    subprocess.run(["sha256sum", "--quiet", "-c", RECORD], cwd=tmp_path, check=True)


def test_an_edited_file_is_refused_before_the_work(tmp_path):
    write(tmp_path, {"a": "1"})
    (tmp_path / "a").write_text("2")
    with pytest.raises(InputError, match="changed since"), output_folder(str(tmp_path)):
        pytest.fail("the work began")
    write(tmp_path, {"a": "3"}, replace=True)
    assert contents(tmp_path) == {"a": "3"}


@pytest.mark.parametrize("name", ["a", "claimed"])
def test_a_users_file_is_neither_replaced_nor_left_to_be_read(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=name):
        write(tmp_path, {"a": "1", "b": "2"}, claims=["claim*"])
    assert contents(tmp_path) == {name: "mine"}
    write(tmp_path, {"a": "1"}, claims=["claim*"], replace=True)
    assert contents(tmp_path) == {"a": "1"}


def test_files_with_no_record_pass_if_identical_or_known(tmp_path):
    (tmp_path / "a").write_text("1\n")
    write(tmp_path, {"a": "1"})
    (tmp_path / RECORD).unlink()
    write(tmp_path, {"b": "2"}, known={"a": hashlib.sha256(b"1\n").hexdigest()})
    assert contents(tmp_path) == {"b": "2"}


def test_a_link_does_not_lead_to_a_users_file(tmp_path):
    (out := tmp_path / "out").mkdir()
    (tmp_path / "mine").write_text("mine")
    (out / "a").symlink_to(tmp_path / "mine")
    with pytest.raises(InputError, match="mine"):
        write(out, {"a": "1"})
    (out / RECORD).write_text(f"{hashlib.sha256(b'mine').hexdigest()}  ../mine\n")
    write(out, {"b": "1"})
    assert (tmp_path / "mine").read_text() == "mine"


def test_an_inner_folder_goes_with_the_outer_until_another_run_takes_it_over(tmp_path):
    def outer(*names):
        with output_folder(str(tmp_path)):
            for name in names:
                write(tmp_path / name, {"a": name})

    outer("train", "dev", "eval")
    write(tmp_path / "eval", {"a": "other"})
    outer("train")
    assert contents(tmp_path) == {"train/a": "train", "eval/a": "other"}


def test_a_folder_entered_twice_is_one_output(tmp_path):
    for _ in range(2):
        with output_folder(str(tmp_path)):
            write_lines(str(tmp_path / "a"), ["1"])
            write(tmp_path, {"b": "2"})
    assert contents(tmp_path) == {"a": "1", "b": "2"}
    (tmp_path / "c").write_text("mine")
    with pytest.raises(InputError, match="'c'"), output_folder(str(tmp_path)):
        write(tmp_path, {"b": "2"}, claims=["c"])
