import importlib
import io
import struct
import tarfile
import zipfile
import zlib
from collections import defaultdict
from email.message import EmailMessage

import pytest

from protocol.documents import sandbox


class Make:
    """Small files of each format."""

    @staticmethod
    def mail(subject="Prices", body="Wheat is dear.", attach=(), **headers):
        message = EmailMessage()
        message["From"], message["To"] = "Zoë <zoe@example.com>", "max@example.com"
        message["Subject"] = subject
        for name, value in headers.items():
            message[name.replace("_", "-")] = value
        message.set_content(body)
        for name, data in attach:
            message.add_attachment(data, "application", "octet-stream", filename=name)
        return message.as_bytes()

    @staticmethod
    def zip(members):
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return data.getvalue()

    @staticmethod
    def tar(members, mode="w"):
        """Takes pairs. A member whose content is None is a link."""
        data = io.BytesIO()
        with tarfile.open(fileobj=data, mode=mode) as archive:
            for name, content in members:
                entry = tarfile.TarInfo(name)
                entry.size = len(content or b"")
                if content is None:
                    entry.type, entry.linkname = tarfile.SYMTYPE, "elsewhere"
                archive.addfile(entry, io.BytesIO(content or b""))
        return data.getvalue()

    @staticmethod
    def sevenzip(members, options=""):
        """Solid, with LZMA."""
        import libarchive

        with libarchive.custom_writer(
            (data := io.BytesIO()).write, "7zip", options=options
        ) as archive:
            for name, content in members.items():
                archive.add_file_from_memory(name, len(content), content)
        return data.getvalue()

    @staticmethod
    def rar4(members, flags=0, member_flags=0, size=None):
        """Stored. `size` is what each member claims to unpack to."""

        def block(kind, flags, body=b""):
            header = struct.pack("<BHH", kind, flags, 7 + len(body)) + body
            return struct.pack("<H", zlib.crc32(header) & 0xFFFF) + header

        data = b"Rar!\x1a\x07\0" + block(0x73, flags, bytes(6))
        for name, content in members.items():
            sizes, name = (len(content), size or len(content)), name.encode()
            facts = 3, zlib.crc32(content), 0, 20, 0x30, len(name), 0o100644
            body = struct.pack("<IIBIIBBHI", *sizes, *facts) + name
            data += block(0x74, 0x8000 | member_flags, body) + content
        return data + block(0x7B, 0x4000)

    @staticmethod
    def rar5(members, flags=0):
        """Stored."""

        def numbers(*values):
            return b"".join(
                bytes([one]) if one < 128 else bytes([one & 127 | 128]) + numbers(one >> 7)
                for one in values
            )

        def block(body):
            header = numbers(len(body)) + body
            return struct.pack("<I", zlib.crc32(header)) + header

        data = b"Rar!\x1a\x07\x01\0" + block(numbers(1, 0, flags))
        for name, content in members.items():
            size, name = len(content), name.encode()
            body = numbers(2, 2, size, 4, size, 0o100644) + struct.pack("<I", zlib.crc32(content))
            data += block(body + numbers(0, 1, len(name)) + name) + content
        return data + block(numbers(5, 4, 0))

    def docx(self, text, prologue=""):
        xml = f'{prologue}<w:document xmlns:w="w"><w:p><w:t>{text}</w:t></w:p></w:document>'
        return self.zip({"[Content_Types].xml": "", "word/document.xml": xml})

    @staticmethod
    def scan(*pages):
        """A TIFF."""
        from PIL import Image, ImageDraw

        first, *others = pictures = [Image.new("L", (700, 120), "white") for _ in pages]
        for picture, text in zip(pictures, pages, strict=True):
            ImageDraw.Draw(picture).text((20, 30), text, font_size=48)
        first.save(data := io.BytesIO(), "TIFF", save_all=True, append_images=others)
        return data.getvalue()

    @staticmethod
    def pdf(*pages, annotations=None, form=None):
        """The annotations of each page and the form are given in the syntax of PDF."""
        from pypdf import PdfWriter
        from pypdf.generic import DictionaryObject, NameObject, StreamObject, read_object

        def entries(**values):
            return DictionaryObject({NameObject(f"/{key}"): values[key] for key in values})

        writer = PdfWriter()
        font = entries(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        for text in pages:
            page, stream = writer.add_blank_page(200, 200), StreamObject()
            stream.set_data(f"BT /F 12 Tf 9 99 Td ({text}) Tj ET".encode())
            page.update(entries(Resources=entries(Font=entries(F=font))))
            page.replace_contents(stream)
            if annotations:
                page.update(entries(Annots=read_object(io.BytesIO(annotations + b" "), None)))
        if form:
            writer.root_object.update(entries(AcroForm=read_object(io.BytesIO(form), None)))
        writer.write(data := io.BytesIO())
        return data.getvalue()


@pytest.fixture(scope="session")
def make():
    return Make()


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def new_sandbox(monkeypatch):
    """Workers of the test's own, which start with its limits and its environment."""
    monkeypatch.setattr(sandbox, "_idle", defaultdict(list))


@pytest.fixture
def faulty_module(new_sandbox, save, monkeypatch, request):
    """Makes a module from its source, which the test's workers can import too."""

    def load(source):
        name = f"faulty_{abs(hash(request.node.nodeid))}"
        monkeypatch.syspath_prepend(save(f"code/{name}.py", source).parent)
        return importlib.import_module(name)

    return load
