"""What a roster is compared with: roster_peer.py FOLDER OUT ROSTER LETTER.html chromium|weasyprint.

Each process keeps one renderer running, then merges, stamps and signs as packet_peer.py does.
"""

import base64
import csv
import html
import io
import json
import multiprocessing
import multiprocessing.util
import os
import re
import struct
import subprocess
import sys
import tempfile

import pikepdf

from packet_peer import folder, merge_and_sign, out

roster, letter, engine = sys.argv[3:]
LETTER = open(letter, encoding="utf-8").read()

# Debian's WeasyPrint belongs to the system's Python, which has no pyHanko.
WEASYPRINT = """
import json, struct, sys, weasyprint
from weasyprint.text.fonts import FontConfiguration
fonts = FontConfiguration()
for line in sys.stdin:
    pdf = weasyprint.HTML(string=json.loads(line)).write_pdf(font_config=fonts)
    sys.stdout.buffer.write(struct.pack("I", len(pdf)) + pdf)
    sys.stdout.buffer.flush()
"""


class WeasyPrint:
    def __init__(self):
        self.process = subprocess.Popen(["/usr/bin/python3", "-c", WEASYPRINT], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def render(self, page):
        self.process.stdin.write(json.dumps(page).encode() + b"\n")
        self.process.stdin.flush()
        return self.process.stdout.read(*struct.unpack("I", self.process.stdout.read(4)))

    def close(self):
        self.process.communicate()


class Chromium:
    """One tab, driven over the DevTools protocol's pipes, which are descriptors 3 and 4."""

    def __init__(self):
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --disable-component-update --remote-debugging-pipe"
        command = f'exec chromium {flags} --host-resolver-rules="MAP * ~NOTFOUND" --user-data-dir="$0" 3<&0 4>&1 </dev/null >/dev/null 2>&1'
        self.process = subprocess.Popen(["sh", "-c", command, self.profile.name], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.session, self.unread = {}, b""
        self.frame = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = {"sessionId": self.call("Target.attachToTarget", targetId=self.frame, flatten=True)["sessionId"]}

    def call(self, method, **params):
        self.process.stdin.write(json.dumps({"id": 1, "method": method, "params": params, **self.session}).encode() + b"\0")
        while True:
            while b"\0" not in self.unread:
                self.unread += os.read(self.process.stdout.fileno(), 2**20) or sys.exit("Chromium has ended.")
            message, self.unread = self.unread.split(b"\0", 1)
            if "id" in (answer := json.loads(message)):
                return answer["result"]

    def render(self, page):
        self.call("Page.setDocumentContent", frameId=self.frame, html=page)
        return base64.b64decode(self.call("Page.printToPDF", preferCSSPageSize=True)["data"])

    def close(self):
        self.process.communicate()
        self.profile.cleanup()


def start():
    global renderer
    renderer = {"chromium": Chromium, "weasyprint": WeasyPrint}[engine]()
    multiprocessing.util.Finalize(None, renderer.close, exitpriority=0)


def make(row):
    page = re.sub(r"\{([\w ]+)\}", lambda match: html.escape(row[match[1]]), LETTER)
    rendered = pikepdf.open(io.BytesIO(renderer.render(page)))
    assert len(rendered.pages) == 2
    shared = [pikepdf.open(folder / name) for name in ["0-agreement.pdf", "0-fees.pdf"]]
    merge_and_sign([rendered, *shared], row["Student"], row["ID"])


if __name__ == "__main__":
    out.mkdir(parents=True)
    pool = multiprocessing.Pool(initializer=start)
    pool.map(make, list(csv.DictReader(open(roster, encoding="utf-8"))), 4)
    pool.close()
    pool.join()
