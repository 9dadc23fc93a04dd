"""The starter skills for office work. Their commands are taken from their own text and run, with no model."""

import json
import os
import re
import threading
import time
import zipfile
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

import docx
import openpyxl
import pymupdf
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from tekne.tools.documents.formats import text_of
from tests.support.command import require_program, write
from tests.support.documents import converted, form, pdf
from tests.support.site import Site
from tests.support.starter import blocks


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def changed_parts(old, new):
    return {name for name, data in parts(old).items() if parts(new).get(name) != data}


def as_printed(path):
    """What LibreOffice puts on the pages."""
    return "".join("".join(page.get_text().split()) for page in pymupdf.open(converted(path, "pdf")))


@pytest.mark.external
def test_excel(tekne, sh):
    require_program("soffice")
    book = openpyxl.Workbook()
    sheet, chart = book.active, BarChart()
    for row in (["지역", "金额", "Note", "Due"], ["서울", 1, "old"], ["北京", 50], ["Double", "=B2*2"]):
        sheet.append(row)
    sheet.title, sheet["B2"].font, sheet.column_dimensions["D"].width = "Sales", Font(bold=True), 15
    sheet["B4"].number_format = "#,##0"
    sheet.merge_cells("A9:B9")
    chart.add_data(Reference(sheet, 2, 2, 2, 3))
    sheet.add_chart(chart, "A12")
    book.save(old := tekne.work / "sales.xlsx")
    with zipfile.ZipFile(old, "a") as archive:
        archive.writestr("customXml/item1.xml", "<theirs/>")
    edits = json.loads(blocks("excel", "json")[0])
    edits["Sales"] |= {"C3": '=HYPERLINK("x")', "C4": "02134", "D3": {"formula": "=1/0"}}
    write(tekne.work / "edits.json", json.dumps(edits))
    setting, risks = blocks("excel")

    assert "Error value: Sales!D3 gives #DIV/0!" in sh(setting)
    new = tekne.work / "sales-new.xlsx"
    assert changed_parts(old, new) <= {
        "xl/worksheets/sheet1.xml",
        "xl/workbook.xml",
        "xl/styles.xml",
        "[Content_Types].xml",
        "xl/_rels/workbook.xml.rels",
    }
    cells = openpyxl.load_workbook(new).active
    assert cells["B2"].font.bold and cells["B4"].value == "=B2*2" and cells["C3"].data_type == "s"
    shown = text_of(new.read_bytes(), ".xlsx")
    assert (
        "| 2 | 서울 | 1200 |  | 2026-03-01 |" in shown
        and "| Double | 2,400 | 02134 |" in shown
        and "| Total | 4,450 |" in shown
    )
    assert all(each in as_printed(new) for each in ("부산800", "北京50=HYPERL", "Total4,450"))
    assert "customXml/item" in (lost := sh(risks)) and "charts" in lost

    write(tekne.work / "edits.json", '{"Sales": {"B9": 1}}')
    assert "merged cell A9:B9" in sh(setting, code=1)
    sh(setting.replace("sales.xlsx", "none.xlsx"))
    assert openpyxl.load_workbook(new)["Sales"]["B9"].value == 1


@pytest.mark.external
def test_word(tekne, sh):
    document = docx.Document()
    greeting = document.add_paragraph("Dear {{na")
    greeting.add_run("me}},").bold = True
    document.add_paragraph("Pay with").add_run("in 30\xa0days. Thanks.").italic = True
    document.add_table(1, 1).cell(0, 0).text = document.sections[0].header.paragraphs[0].text = "For {{name}}"
    document.save(old := tekne.work / "letter.docx")
    write(tekne.work / "edits.json", *blocks("word-documents", "json"))
    replacing, building = blocks("word-documents")

    assert "in 3 places" in sh(replacing)
    new = tekne.work / "letter-new.docx"
    assert changed_parts(old, new) == {"word/document.xml", "word/header1.xml"}
    paragraphs = docx.Document(new).paragraphs
    assert [each.text for each in paragraphs] == ["Dear 김민수,", "Pay within 14 days.", "逾期须付利息。 Thanks."]
    assert paragraphs[0].runs[-1].bold and paragraphs[2].runs[0].italic
    assert as_printed(new).count("김민수") == 3 and "逾期须付利息" in as_printed(new)
    write(tekne.work / "edits.json", '[{"old": "{{name}}", "new": "x"}]')
    assert "occurs 3 times" in sh(replacing, code=1)

    write(
        tekne.work / "report.md",
        "# 보고서\n\n**粗体** <b>\n\n1. One\n   - Under\n\n| 월 | 值 |\n|-|-|\n| 1 | 2 |\n\n1. Again\n",
    )
    sh(f"{building.strip()} --template letter-new.docx")
    shown = text_of((tekne.work / "report.docx").read_bytes(), ".docx")
    assert (
        shown == "# 보고서\n粗体 <b>\n1. One\n- Under\n| 월 | 值 |\n| --- | --- |\n| 1 | 2 |\n"
        "1. Again\n[Page header]\nFor 김민수"
    )
    assert "보고서粗体" in as_printed(tekne.work / "report.docx")


def test_pdf(tekne, sh):
    write(tekne.work / "form.pdf", form())
    annex = pymupdf.open(stream=pdf("Annex one", "Annex two", "Annex three"))
    annex.set_toc([[1, "附件", 2]])
    annex.save(tekne.work / "annex.pdf")
    write(tekne.work / "values.json", *blocks("pdf-files", "json"))
    (commands,) = blocks("pdf-files")

    assert '"beside": "Name"' in sh(commands)
    shown = text_of((tekne.work / "part.pdf").read_bytes(), ".pdf")
    assert "name: 김민수 (金敏洙)]" in shown and "☒" in shown and "Annex two" in shown and "Annex one" not in shown
    part = pymupdf.open(tekne.work / "part.pdf")
    assert part.get_toc() == [[1, "附件", 2]] and "김민수" in part[0].get_text()
    assert "filled.pdf exists" in sh(commands, code=1)
    write(tekne.work / "values.json", '{"nmae": "x"}')
    assert "no field `nmae`" in sh(commands.replace("filled.pdf", "other.pdf"), code=1)


@pytest.mark.external
def test_analysing_a_table(tekne, sh):
    write(tekne.work / "sales.csv", 'region,zip,amount\n서울,02134,"1,200"\n北京,10000,800\n서울,02134,n/a\n')
    profile = sh(*blocks("analyse-table"))
    assert "sum 2,000.0; not numbers: ['n/a']" in profile and "zip: 0 empty, 2 distinct; text" in profile
    write(tekne.work / "analysis.py", *blocks("analyse-table", "python"))
    printed = sh("python3 analysis.py")
    assert "1 of 3 rows have no amount" in printed and "1200" in printed and "missing from font" not in printed
    assert (tekne.work / "sales.png").stat().st_size > 5000


def test_a_feed_is_found_from_its_site_and_nothing_is_listed_twice(sh):
    items = "".join(
        f"<item><title>{title}</title><link>https://example.invalid/{days}</link>"
        f"<pubDate>{formatdate(time.time() - days * 86400)}</pubDate>"
        "<description>&lt;p&gt;A &amp;amp; B&lt;/p&gt;</description></item>"
        for title, days in (("새 소식", 1), ("Old news", 30))
    )
    with Site() as site:
        site.pages["/"] = '<html><head><link rel="alternate" type="application/rss+xml" href="/feed"></head></html>'
        site.pages["/feed"] = f'<rss version="2.0"><channel>{items}</channel></rss>'
        first, second = (sh(*blocks("summarise-page"), FEED_URL=f"{site.url}/ {site.url}/gone") for _ in range(2))
    assert "새 소식\nhttps://example.invalid/1\nA & B" in first and "Old news" not in first and "gone failed" in first
    assert ": 0 new" in second


class GitHub(BaseHTTPRequestHandler):
    """One answer that fits each of gh's GraphQL requests."""

    def do_POST(self):
        self.server.asked.append(asked := json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        issue = {
            "__typename": "Issue",
            "id": "I",
            "number": 7,
            "title": "Crash",
            "state": "OPEN",
            "url": "https://github.com/o/r/issues/7",
        }
        issue["comments"] = {"nodes": [], "pageInfo": {"hasNextPage": False}}
        repository = {"id": "R", "name": "r", "owner": {"login": "o"}, "hasIssuesEnabled": True, "issue": issue}
        repository |= {"defaultBranchRef": {"name": "main"}, "viewerPermission": "WRITE", "pullRequests": {"nodes": []}}
        data = {
            "repository": repository,
            "search": {"issueCount": 1, "nodes": [issue]},
            "createIssue": {"issue": issue},
        }
        data["createPullRequest"] = {"pullRequest": {"id": "P", "url": "https://github.com/o/r/pull/8"}}
        if "RepositoryNetwork" in asked["query"]:
            data = {"repo_000": repository, "viewer": {"login": "o"}}
        elif re.match(r"(query|mutation) (IssueClose|CommentCreate|CommentsForIssue|\w*Templates)", asked["query"]):
            data = {}
        if "node(" in asked["query"]:
            data = {"node": {"comments": issue["comments"]}}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *arguments):
        pass


@pytest.mark.external
@pytest.mark.skipif(os.name == "nt", reason="gh reaches a mock only through a Unix socket")
def test_github_with_the_real_gh_and_a_mock(tekne, sh, tmp_path_factory):
    from socketserver import UnixStreamServer

    require_program("gh")
    socket = tmp_path_factory.mktemp("gh") / "s"
    with UnixStreamServer(str(socket), GitHub) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        write(tekne.work / "body.md", "It stops at `$(x)` 한글")
        sh(f"""gh config set http_unix_socket {socket}; git init -q --bare ../remote
            git init -q; git commit -qm A --allow-empty
            git remote add origin https://github.com/o/r; git config url.../remote.pushInsteadOf https://github.com/o/r
            git switch -qc fix; git commit -qm B --allow-empty""")
        script = "export GH_TOKEN=mock GH_REPO=o/r GH_NO_UPDATE_NOTIFIER=1\n" + "".join(blocks("github-issues"))
        printed = sh(script, NUMBER=7, BRANCH="fix", BASE="main")
        server.shutdown()
    assert '"title":"Crash"' in printed and "issues/7" in printed and "pull/8" in printed
    assert (
        sum(each["variables"].get("input", {}).get("body") == "It stops at `$(x)` 한글" for each in server.asked) == 3
    )
