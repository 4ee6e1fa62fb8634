"""Makes the benchmark's contracts with pikepdf: generate.py FOLDER COUNT. Sizes and contents follow from a seed."""

import csv
import multiprocessing
import pathlib
import random
import sys
import zlib

import pikepdf
from pikepdf import Array, Dictionary, Name

KB, MB = 1000, 1000**2
WORDS = "supplier party agreement delivery price term notice liability invoice goods shall within days".split()


def plan(count):
    """Each document's size and cipher. Sizes are spread evenly over the logarithm of their range."""
    rng = random.Random(1)
    huge, large, medium = count // 1000, count // 100, count * 9 // 100
    ranges = [(50 * MB, 200 * MB)] * huge + [(3 * MB, 20 * MB)] * large + [(300 * KB, 3 * MB)] * medium
    ranges += [(50 * KB, 300 * KB)] * (count - len(ranges))
    sizes = [int(low * (high / low) ** rng.random()) for low, high in ranges]
    ciphers = [(6, True)] * (count // 2) + [(4, True)] * (count * 35 // 100)
    ciphers += [(3, False)] * (count - len(ciphers))
    rng.shuffle(sizes)
    rng.shuffle(ciphers)
    return list(zip(sizes, ciphers))


def add_page(pdf, rng, font, scan_bytes):
    lines = "".join(f"({' '.join(rng.choices(WORDS, k=12))}) '\n" for _ in range(45))
    content = f"q 500 0 0 100 50 700 cm /Scan Do Q BT /Text 10 Tf 14 TL 50 690 Td\n{lines}ET"
    scan = pdf.make_stream(
        zlib.compress(rng.randbytes(scan_bytes // 1000 * 1000), 0),
        Type=Name.XObject, Subtype=Name.Image, Width=1000, Height=scan_bytes // 1000,
        ColorSpace=Name.DeviceGray, BitsPerComponent=8, Filter=Name.FlateDecode,
    )
    link = Dictionary(Subtype=Name.Link, Rect=[50, 40, 200, 55], A=Dictionary(S=Name.URI, URI="https://example.com/terms"))
    page = pdf.add_blank_page(page_size=(595, 842))
    page.Contents = pdf.make_stream(zlib.compress(content.encode(), 1), Filter=Name.FlateDecode)
    page.Resources = Dictionary(Font=Dictionary(Text=font), XObject=Dictionary(Scan=scan))
    page.Annots = Array([pdf.make_indirect(link)])


def make(task):
    path, number, size, (revision, aes) = task
    rng = random.Random(number)
    pdf = pikepdf.new()
    pdf.docinfo["/Title"] = f"Contract {number}"
    font = pdf.make_indirect(Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica))
    pages = max(rng.randint(2, 12), size // (500 * KB))
    for _ in range(pages):
        add_page(pdf, rng, font, size // pages)
    password = f"supplier-{number % 200}-pass"
    pdf.save(
        path,
        encryption=pikepdf.Encryption(user=password, owner="owner", R=revision, aes=aes, metadata=aes),
        object_stream_mode=pikepdf.ObjectStreamMode.generate if number % 2 else pikepdf.ObjectStreamMode.disable,
    )
    return path.name, password


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    tasks = [(folder / f"contract-{n:05}.pdf", n, *rest) for n, rest in enumerate(plan(int(sys.argv[2])))]
    with multiprocessing.Pool() as pool:
        rows = pool.map(make, tasks, 16)
    with open(folder / "list.csv", "w", newline="") as file:
        csv.writer(file).writerows([("file", "password"), *rows])
