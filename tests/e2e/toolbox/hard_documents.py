"""Writes the named documents, which no office program would, into the current folder."""

import struct
import sys
import zipfile
import zlib
from pathlib import Path

SCAN = b"q 612 0 0 792 0 0 cm /Scan Do Q "


def text(lines, mode=0):
    shown = " ".join(f"({line}) '" for line in lines)
    return f"BT /F 11 Tf {mode} Tr 14 TL 72 740 Td {shown} ET ".encode()


def prose(page):
    return text(f"Line {n} of sheet {page} says that the tea is ready at five." for n in range(45))


def pdf(name, pages):
    def stream(entries, data):
        packed = zlib.compress(data, 1)
        head = f"<< {entries} /Filter /FlateDecode /Length {len(packed)} >>\nstream\n"
        return head.encode() + packed + b"\nendstream"

    kids = " ".join(f"{5 + 2 * n} 0 R" for n in range(len(pages)))
    picture = "/Subtype /Image /Width 1275 /Height 1650 /ColorSpace /DeviceGray /BitsPerComponent 8"
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        stream(f"/Type /XObject {picture}", bytes(1275 * 1650)),
    ]
    for content in pages:
        scan = "/XObject << /Scan 4 0 R >>" if content.startswith(SCAN) else ""
        page = f"/Resources << /Font << /F 3 0 R >> {scan} >> /Contents {len(objects) + 2} 0 R"
        objects.append(f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] {page} >>".encode())
        objects.append(stream("", content))
    body, table = bytearray(b"%PDF-1.4\n"), "0000000000 65535 f \n"
    for number, contents in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%s\nendobj\n" % (number, contents)
    size = len(objects) + 1
    end = f"trailer << /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    Path(name).write_bytes(body + f"xref\n0 {size}\n{table}{end}".encode())


def docx(name, pieces):
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with (
        zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as part,
    ):
        part.write(f'<w:document xmlns:w="{space}"><w:body>'.encode())
        part.writelines(pieces)
        part.write(b"</w:body></w:document>")


def paragraphs(count):
    return (b"<w:p><w:r><w:t>Paragraph %d</w:t></w:r></w:p>" % n for n in range(count))


def understate(name):
    data = bytearray(Path(name).read_bytes())
    for size_at in 22, data.rindex(b"PK\1\2") + 24:
        struct.pack_into("<I", data, size_at, 1000)
    Path(name).write_bytes(data)


for name in sys.argv[1:]:
    match name.split("."):
        case ["mixed", "pdf"]:
            recognised = text(
                ["The scanner recognised these words, and hid them behind the page."], 3
            )
            pdf(name, [prose(1), SCAN, SCAN + text(["Received on Monday"]), SCAN + recognised])
        case ["scan", "pdf"]:
            pdf(name, [SCAN])
        case ["bomb", "pdf"]:
            pdf(name, [b" " * (140 << 20)])
        case [count, "pdf"]:
            pdf(name, [prose(page) for page in range(1, int(count) + 1)])
        case ["bomb" | "liar" as kind, "docx"]:
            docx(name, [b" " * (1 << 20)] * 140)
            if kind == "liar":
                understate(name)
        case [count, "docx"]:
            docx(name, paragraphs(int(count)))
