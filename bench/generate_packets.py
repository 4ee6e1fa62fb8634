"""Makes the benchmark's packets: generate_packets.py FOLDER COUNT."""

import json
import multiprocessing
import pathlib
import random
import sys

import pikepdf
from PIL import Image, ImageDraw
from pikepdf import Dictionary, Name

from generate import KB, add_page

IDS = ["agreement", "fees", "forms"]


def document(path, pages, page_bytes):
    rng = random.Random(path.name)
    pdf = pikepdf.new()
    font = pdf.make_indirect(Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica))
    for _ in range(pages):
        add_page(pdf, rng, font, page_bytes)
    pdf.save(path)
    return path.name


def packet(folder, name, files, **more):
    documents = [{"id": id, "file": file} for id, file in zip(IDS, files)]
    fields = {"student": f"Student {name}"}
    content = {"schemaVersion": 1, "key": name, "documents": documents, "template": "bench@1", "fields": fields}
    (folder / f"{name}.json").write_text(json.dumps(content | more))


def ordinary(task):
    folder, number = task
    rng = random.Random(number)
    files = [document(folder / f"{number}-{id}.pdf", rng.randint(1, 4), rng.randint(10, 60) * KB) for id in IDS]
    packet(folder, f"packet-{number:04}", files)


def extremes(folder):
    packet(folder, "scans", [document(folder / "scans.pdf", 100, 2000 * KB)] * 2)
    packet(folder, "pages", [document(folder / "pages.pdf", 2000, KB)] * 2)
    packet(folder, "parts", [document(folder / "parts.pdf", 300, 20 * KB)], outputs=[{"name": "p", "split": IDS[0], "every": 1}])
    Image.effect_noise((4000, 3000), 40).convert("RGBA").save(folder / "photo.png", compress_level=1)
    packet(folder, "photo", ["photo.png"])


def template(folder):
    logo = Image.new("RGB", (240, 120), "white")
    ImageDraw.Draw(logo).ellipse((10, 10, 230, 110), fill="navy")
    logo.save(folder / "logo.jpg")
    footer = {"left": "{student}", "right": "Page {page} of {pages}"}
    content = {"name": "bench", "version": 1, "owner": "Registry", "reviewBy": "2999-01-01", "logo": "logo.jpg"}
    (folder / "template.json").write_text(json.dumps(content | {"header": "Enrolment", "footer": footer}))


if __name__ == "__main__":
    folder = pathlib.Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    with multiprocessing.Pool() as pool:
        pool.map(ordinary, [(folder, number) for number in range(int(sys.argv[2]))], 16)
    extremes(folder)
    template(folder)
