"""Encrypts plain.pdf for certificates with pyHanko: one NAME.pdf for each entry of the JSON in the first argument.

pyHanko writes one kind of envelope, so OpenSSL writes those of a case that has `cms` options.
"""
import json
import subprocess
import sys

from asn1crypto import cms
from pyhanko.pdf_utils import embed
from pyhanko.pdf_utils.crypt import SecurityHandlerVersion, api, pubkey
from pyhanko.pdf_utils.reader import PdfFileReader
from pyhanko.pdf_utils.writer import copy_into_new_writer
from pyhanko.sign.general import load_cert_from_pemder

own_envelope = pubkey.construct_recipient_cms


def envelope_by_openssl(options):
    def construct(certificates, seed, *_, **__):
        command = ['openssl', 'cms', '-encrypt', '-binary', '-outform', 'DER', '-provider', 'legacy', '-provider', 'default']
        content = seed + b'\xff' * 4
        return cms.ContentInfo.load(subprocess.check_output(command + ['-recip', 'ours.crt'] + options, input=content))

    return construct


for name, case in json.loads(sys.argv[1]).items():
    pubkey.construct_recipient_cms = envelope_by_openssl(case['cms'].split()) if 'cms' in case else own_envelope
    groups = [[load_cert_from_pemder(f'{who}.crt') for who in group] for group in case.get('to', [['ours']])]
    handler = pubkey.PubKeySecurityHandler.build_from_certs(
        groups[0],
        version=SecurityHandlerVersion.from_number(case.get('v', 5)),
        keylen_bytes=case.get('bytes', 16),
        use_aes=case.get('aes', True),
        use_crypt_filters=case.get('v', 5) >= 4,
        encrypt_metadata=case.get('metadata', True),
        ignore_key_usage=True,
    )
    for group in groups[1:]:
        handler.add_recipients(group, ignore_key_usage=True)
    if case.get('s3'):
        handler.subfilter = pubkey.PubKeyAdbeSubFilter.S3
    if case.get('attachment'):
        own = pubkey.PubKeyAESCryptFilter(keylen=32)
        own.set_embedded_only()
        default, embedded = pubkey.DEFAULT_CRYPT_FILTER, pubkey.DEF_EMBEDDED_FILE
        filters = {default: pubkey.PubKeyAESCryptFilter(keylen=32, acts_as_default=True), embedded: own}
        handler.crypt_filter_config = api.CryptFilterConfiguration(filters, default, default, embedded)
        handler.crypt_filter_config.set_security_handler(handler)
        for crypt_filter in filters.values():
            crypt_filter.add_recipients(groups[0], ignore_key_usage=True)
    with open('plain.pdf', 'rb') as plain, open(f'{name}.pdf', 'wb') as out:
        writer = copy_into_new_writer(PdfFileReader(plain))
        writer._assign_security_handler(handler)
        if case.get('attachment'):
            data = embed.EmbeddedFileObject.from_file_data(writer, data=b'ATTACHED-TEXT')
            embed.embed_file(writer, embed.FileSpec(file_spec_string='note.txt', embedded_data=data))
        if not case.get('metadata', True):
            # pyHanko sets the flag, and leaves it to its caller to exempt the stream.
            metadata = writer.root['/Metadata']
            metadata._handler = handler
            metadata.add_crypt_filter()
        writer.write(out)
