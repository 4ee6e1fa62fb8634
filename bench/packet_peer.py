"""What packets are compared with: packet_peer.py FOLDER OUT. It merges and stamps with pikepdf, and signs with pyHanko."""

import io
import json
import multiprocessing
import os
import pathlib
import sys

import pikepdf
from pikepdf import Dictionary, Name
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers

folder, out = map(pathlib.Path, sys.argv[1:3])
signer = signers.SimpleSigner.load(folder / "key.pem", folder / "certificate.pem")
metadata = signers.PdfSignatureMetadata(field_name="Signature", subfilter=fields.SigSeedSubFilter.PADES)
LOGO = (folder / "logo.jpg").read_bytes()


def stamp(pdf, student):
    """In a standard font, which spares shaping and embedding one."""
    font = pdf.make_indirect(Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica))
    logo = pdf.make_stream(
        LOGO, Subtype=Name.Image, Width=240, Height=120, ColorSpace=Name.DeviceRGB, BitsPerComponent=8, Filter=Name.DCTDecode
    )
    count = len(pdf.pages)
    for number, page in enumerate(pdf.pages, 1):
        page.Resources.Font.Stamp = font
        if Name.XObject not in page.Resources:
            page.Resources.XObject = Dictionary()
        page.Resources.XObject.Logo = logo
        text = f"270 815 Td (Enrolment) Tj -234 -795 Td ({student}) Tj 460 0 Td (Page {number} of {count}) Tj"
        page.contents_add(b"q\n", prepend=True)
        page.contents_add(f"Q q 48 0 0 24 36 808 cm /Logo Do Q BT /Stamp 9 Tf {text} ET".encode())


def make(path):
    packet = json.loads(path.read_text())
    sources = [pikepdf.open(folder / document["file"]) for document in packet["documents"]]
    merge_and_sign(sources, packet["fields"]["student"], path.stem)


def merge_and_sign(sources, student, name):
    pdf, merged = pikepdf.new(), io.BytesIO()
    for source in sources:
        pdf.pages.extend(source.pages)
    stamp(pdf, student)
    pdf.save(merged, compress_streams=False, stream_decode_level=pikepdf.StreamDecodeLevel.none, fix_metadata_version=False)
    signers.sign_pdf(IncrementalPdfFileWriter(merged), metadata, signer=signer, in_place=True)
    with open(out / f"{name}.pdf", "wb", buffering=0) as file:
        file.write(merged.getbuffer())
        os.fsync(file.fileno())


if __name__ == "__main__":
    out.mkdir(parents=True)
    with multiprocessing.Pool() as pool:
        pool.map(make, sorted(folder.glob("packet-*.json")), 4)
