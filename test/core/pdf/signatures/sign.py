"""Signs with pyHanko. Reads {"pki": ..., "jobs": {name: {"pdf": BASE64, "steps": [...]}}} and prints {name: BASE64}."""
import base64
import io
import json
import sys

from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import fields, signers, timestamps
from pyhanko.sign.general import load_certs_from_pemder
from pyhanko_certvalidator import ValidationContext

request = json.load(sys.stdin)
pki = request["pki"]


def sign(pdf, step):
    writer = IncrementalPdfFileWriter(io.BytesIO(pdf))
    if "password" in step:
        writer.encrypt(step["password"])
    level = step.get("level")
    signer = signers.SimpleSigner.load(
        step["key"], step["certificate"], ca_chain_files=[pki["intermediate"]], prefer_pss=step.get("pss", False)
    )
    is_long_term = level in ("B-LT", "B-LTA")
    roots = list(load_certs_from_pemder([pki["root"]]))
    # By default, a list that is dated after it was asked for is refused, and ours are made on demand.
    context = ValidationContext(trust_roots=roots, allow_fetching=True, retroactive_revinfo=True)
    metadata = signers.PdfSignatureMetadata(
        field_name=step.get("field", "Supplier"),
        md_algorithm=step.get("hash", "sha256"),
        subfilter=fields.SigSeedSubFilter.PADES if level else fields.SigSeedSubFilter.ADOBE_PKCS7_DETACHED,
        certify="certify" in step,
        docmdp_permissions=fields.MDPPerm(step.get("certify", 2)),
        embed_validation_info=is_long_term,
        validation_context=context if is_long_term else None,
        use_pades_lta=level == "B-LTA",
    )
    field = None
    if "lock" in step:
        lock = fields.FieldMDPSpec(fields.FieldMDPAction.INCLUDE, step["lock"])
        field = fields.SigFieldSpec(metadata.field_name, field_mdp_spec=lock)
    timestamper = timestamps.HTTPTimeStamper(pki["timestampUrl"]) if level not in (None, "B-B") else None
    return signers.sign_pdf(writer, metadata, signer, timestamper=timestamper, new_field_spec=field).getvalue()


signed = {}
for name, job in request["jobs"].items():
    pdf = base64.b64decode(job["pdf"])
    for step in job["steps"]:
        pdf = sign(pdf, step)
    signed[name] = base64.b64encode(pdf).decode()
json.dump(signed, sys.stdout)
