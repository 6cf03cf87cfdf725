"""Writes the named documents, which no office program would, into the current folder."""

import struct
import sys
import zipfile
import zlib
from pathlib import Path

SCAN = b"q 612 0 0 792 0 0 cm /Scan Do Q "
BASE = "http://schemas.openxmlformats.org"
WORD = f"{BASE}/wordprocessingml/2006/main"
CHART = f"{BASE}/drawingml/2006/chart"
LINKS = f"{BASE}/officeDocument/2006/relationships"


def text(lines, mode=0):
    shown = " ".join(f"({line}) '" for line in lines)
    return f"BT /F 11 Tf {mode} Tr 14 TL 72 740 Td {shown} ET ".encode()


def prose(page):
    return text(f"Line {n} of sheet {page} says that the tea is ready at five." for n in range(45))


def pdf(name, pages, extra=""):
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
        page += extra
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
    with (
        zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as part,
    ):
        part.write(f'<w:document xmlns:w="{WORD}"><w:body>'.encode())
        part.writelines(pieces)
        part.write(b"</w:body></w:document>")


def paragraphs(count):
    return (b"<w:p><w:r><w:t>Paragraph %d</w:t></w:r></w:p>" % n for n in range(count))


def rare_runs():
    math = "http://schemas.openxmlformats.org/officeDocument/2006/math"
    yield f"""<w:p><w:r><w:t>10</w:t><w:noBreakHyphen/><w:t>20</w:t>
        <w:sym w:font="Symbol" w:char="F06D"/><w:t> m</w:t></w:r>
        <w:r><w:rPr><w:position w:val="8"/></w:rPr><w:t>2</w:t></w:r><w:r><w:t> </w:t></w:r>
        <oMath xmlns="{math}"><sSup><e><r><t>y</t></r></e><sup><r><t>7</t></r></sup></sSup></oMath>
        <w:r><w:t> </w:t></w:r><w:r><w:rPr><w:vanish/></w:rPr><w:t>aside</w:t></w:r></w:p>
        <w:tbl><w:sdt><w:sdtContent><w:tr><w:tc><w:p><w:r><w:t>boxed</w:t></w:r></w:p></w:tc></w:tr>
        </w:sdtContent></w:sdt></w:tbl>""".encode()


def form():
    def field(data):
        return f"""<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{data}</w:ffData></w:fldChar>
            <w:fldChar w:fldCharType="end"/><w:t> </w:t></w:r>"""

    sizes = '<w:result w:val="1"/><w:listEntry w:val="Cup"/><w:listEntry w:val="Pot"/>'
    body = f"""<w:p>{field('<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>')}
        {field('<w:checkBox><w:default w:val="0"/></w:checkBox>')}
        {field(f"<w:ddList>{sizes}</w:ddList>")}
        <w:r><w:rPr><w:rFonts w:ascii="Symbol"/></w:rPr><w:t>5 m</w:t></w:r><w:r><w:t>g</w:t></w:r>
        </w:p><w:p><w:pPr><w:pStyle w:val="Aside"/></w:pPr><w:r><w:t>draft</w:t></w:r></w:p>
        <w:p><w:hyperlink r:id="0" w:anchor="b"><w:r><w:t>see</w:t></w:r></w:hyperlink></w:p>"""
    styles = f"""<w:styles xmlns:w="{WORD}"><w:style w:type="paragraph" w:styleId="Aside">
        <w:rPr><w:vanish/></w:rPr></w:style></w:styles>"""
    return body, [("hyperlink", "https://example.com/a"), ("styles", styles)]


def charts():
    def data(tag, values, code="General"):
        points = (f'<pt idx="{n}"><v>{it}</v></pt>' for n, it in enumerate(values) if it)
        return (
            f"<{tag}><numCache><formatCode>{code}</formatCode>{''.join(points)}</numCache></{tag}>"
        )

    def series(name, *parts):
        return f"<ser><tx><v>{name}</v></tx>{''.join(parts)}</ser>"

    levels = """<cat><lvl><pt idx="0"><v>Q4</v></pt><pt idx="1"><v>Q1</v></pt>
        <pt idx="2"><v>Q2</v></pt></lvl>
        <lvl><pt idx="0"><v>2023</v></pt><pt idx="1"><v>2024</v></pt></lvl></cat>"""
    plots = [
        series("Gap", levels, data("val", [1, None, "4.4000000000000004"]))
        + "<valAx><title><tx><v>Tonnes</v></tx></title></valAx>",
        series("Share", data("cat", [45351], "m/d/yyyy"), data("val", [0.07], "0%")),
        series("Bare", "<dLbl><tx><v>Record</v></tx></dLbl>", data("val", [8, 9])),
        series("A", data("xVal", [2]), data("yVal", [3]))
        + series("B", data("xVal", [5]), data("yVal", [6])),
    ]
    body = "".join(
        f'<w:p><w:r><w:drawing><chart xmlns="{CHART}" r:id="{n}"/></w:drawing></w:r></w:p>'
        for n in range(len(plots))
    )
    part = '<chartSpace xmlns="{}"><chart><plotArea>{}</plotArea></chart></chartSpace>'
    return body, [("chart", part.format(CHART, plot)) for plot in plots]


def linked_docx(name, body, links):
    """Each link has a kind, and a URL or a part's XML. Its id is its index."""
    with zipfile.ZipFile(name, "w") as archive:
        listed = ""
        for n, (kind, content) in enumerate(links):
            target = f'"{content}" TargetMode="External"'
            if kind != "hyperlink":
                archive.writestr(f"word/{n}.xml", content)
                target = f'"{n}.xml"'
            listed += f'<Relationship Id="{n}" Type="{LINKS}/{kind}" Target={target}/>'
        archive.writestr(
            "word/_rels/document.xml.rels",
            f'<Relationships xmlns="{BASE}/package/2006/relationships">{listed}</Relationships>',
        )
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{WORD}" xmlns:r="{LINKS}"><w:body>{body}</w:body></w:document>',
        )


def xlsx(name, encoding):
    """openpyxl stores no value for a formula, and XlsxWriter stores 0."""
    main = f"{BASE}/spreadsheetml/2006/main"
    parts = {
        "xl/workbook.xml": f"""<workbook xmlns="{main}" xmlns:r="{LINKS}"><sheets>
            <sheet name="A" r:id="a"/></sheets><calcPr fullCalcOnLoad="1"/></workbook>""",
        "xl/_rels/workbook.xml.rels": f"""<Relationships xmlns="{BASE}/package/2006/relationships">
            <Relationship Id="a" Type="{LINKS}/worksheet" Target="/xl/a.xml"/></Relationships>""",
        "xl/a.xml": f"""<worksheet xmlns="{main}"><sheetData><row r="2"><c r="B2"><v>3</v></c>
            <c><f>B2*2*3</f><v/></c><c><f>B2+1</f><v>0</v></c><c><f>B2*B2</f><v>9</v></c>
            </row></sheetData></worksheet>""".encode(encoding),
    }
    with zipfile.ZipFile(name, "w") as archive:
        for part, content in parts.items():
            archive.writestr(part, content)


def columns():
    """Two columns of prose, drawn row by row, and an index too long for the converter to see."""
    cells = (
        f"1 0 0 1 {x} {700 - 14 * n} Tm (The {side} column, line {n}) Tj"
        for n in range(6)
        for x, side in [(72, "rather wide left"), (320, "rather wide right")]
    )
    drawn = "BT /F 11 Tf " + " ".join(cells) + " ET "
    index = "BT /F 11 Tf 72 500 Td (C) Tj /F 7 Tf 8 -1 Td (total mass) Tj ET"
    return (drawn + index).encode()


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
        case ["layout", "pdf"]:
            contents = text(f"Brewing {'. ' * 50}{page}" for page in range(20))
            note = " /Annots [<< /Subtype /Text /T (Ann) /Contents (Why?) >>]"
            pdf(name, [columns(), contents], note)
        case ["rare", "docx"]:
            docx(name, rare_runs())
        case ["form", "docx"]:
            linked_docx(name, *form())
        case ["charts", "docx"]:
            linked_docx(name, *charts())
        case ["blank", "pptx"]:
            with zipfile.ZipFile(name, "w") as archive:
                blank = f'<presentation xmlns="{BASE}/presentationml/2006/main"/>'
                archive.writestr("ppt/presentation.xml", blank)
        case [kind, "xlsx"]:
            xlsx(name, "utf-16" if kind == "wide" else "utf-8")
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
