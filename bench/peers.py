"""What Chancery is compared with: peers.py pikepdf|qpdf|floor FOLDER. Each uses all cores and writes nothing."""

import csv
import hashlib
import io
import multiprocessing
import pathlib
import subprocess
import sys

import pikepdf


def floor(task):
    data = task[0].read_bytes()
    hashlib.sha256(data).digest()
    return data


def with_pikepdf(task):
    result = io.BytesIO()
    with pikepdf.open(io.BytesIO(floor(task)), password=task[1]) as pdf:
        # Streams stay as they are, which is the least work that pikepdf can do.
        pdf.save(result, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none, fix_metadata_version=False)
    hashlib.sha256(result.getbuffer()).digest()


def with_qpdf(task):
    floor(task)
    command = ["qpdf", "--decrypt", "--password-file=-", "--stream-data=preserve", task[0], "-"]
    hashlib.sha256(subprocess.run(command, input=task[1].encode(), stdout=subprocess.PIPE, check=True).stdout).digest()


def only_floor(task):
    floor(task)


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[2])
    with open(folder / "list.csv", newline="") as file:
        tasks = [(folder / row["file"], row["password"]) for row in csv.DictReader(file)]
    with multiprocessing.Pool() as pool:
        pool.map({"pikepdf": with_pikepdf, "qpdf": with_qpdf, "floor": only_floor}[sys.argv[1]], tasks, 8)
