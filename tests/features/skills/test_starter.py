"""The starter skills. Their commands are taken from their own text and run. No model follows them here."""

import json
import re
from pathlib import Path

import pytest
from pypdf import PdfReader
from skills_ref import validate as reference_errors

from tekne.features.skills import starter
from tests.support.command import require_program, write
from tests.support.site import PICTURE, Site
from tests.support.starter import blocks

REQUESTS = {
    "plan": "Draft an implementation plan for the migration",
    "systematic-debugging": "로그인 버그 원인 좀 찾아줘",
    "test-driven-development": "add the parser test-first, TDD style",
    "github-code-review": "Please review pull request 7",
    "duckduckgo-search": "search the web for ferry times",
    "arxiv": "帮我找几篇关于扩散模型的最新论文",
    "dogfood": "do some exploratory QA on my web app",
    "powerpoint": "회의 내용으로 발표 슬라이드 만들어줘",
    "markdown-to-pdf": "把 README.md 转成 PDF",
    "static-blog-deploy": "블로그 배포해줘",
    "llm-wiki": "put this in my wiki and knowledge base",
    "writing-skills": "create a new skill for this procedure",
    "excel": "이 엑셀 파일에서 셀 값 수정해줘",
    "word-documents": "change the name in this Word document, letter.docx",
    "pdf-files": "merge the two PDFs",
    "analyse-table": "plot a chart of the monthly trend in the data",
    "summarise-page": "summarize this RSS feed",
    "github-issues": "file an issue on GitHub",
    "tekne-help": "how do I connect Telegram?",
}
UNRELATED = ("Plan a trip to Jeju", "Write a poem", "What is in this folder?", "오늘 날씨 어때?", "帮我写一封邮件")


def test_a_new_home_has_them_valid_safe_and_found_by_requests(tekne, model):
    tekne.configure(skills={"starter": True})
    listed = tekne.json("skills", "list")
    assert {each["name"]: each["source"] for each in listed} == dict.fromkeys(REQUESTS, "builtin")
    assert [error for each in listed for error in reference_errors(Path(each["path"]).parent)] == []
    assert tekne.json("skills", "validate") == []
    assert {each["verdict"] for each in tekne.json("skills", "audit")} == {"safe"}
    answers = tekne.run("skills", "match", "-", input="\n".join([*REQUESTS.values(), *UNRELATED])).stdout.splitlines()
    loaded = [[each["name"] for each in json.loads(line) if each["load"]] for line in answers]
    assert loaded == [[name] for name in REQUESTS] + [[]] * len(UNRELATED)
    broken = tekne.json("skills", "match", "The tests fail. Fix it")
    assert {each["name"] for each in broken if each["load"]} <= {"systematic-debugging"}
    for toolsets, is_offered in (("terminal,web", False), ("terminal", True)):
        tekne.ask("Hello", "-t", toolsets)
        assert ("duckduckgo-search" in model.requests[-1].system) == is_offered


def test_an_upgrade_refreshes_only_the_copies_that_the_user_has_left_alone(tmp_path):
    root, shipped = tmp_path / "skills", tmp_path / "shipped"

    def release(version, *names):
        for name in names:
            write(shipped / name / "SKILL.md", version)
        starter.refresh(root, tmp_path, shipped)
        return {path.parent.name: path.read_text() for path in root.glob("*/SKILL.md")}

    write(root / "own/SKILL.md", "mine")
    release("1", "kept", "edited", "deleted", "own")
    write(root / "kept/scripts/__pycache__/a.pyc", "")
    write(root / "edited/SKILL.md", "mine")
    (root / "deleted/SKILL.md").unlink()
    after = release("2", "kept", "edited", "deleted", "own", "added")
    assert after == {"kept": "2", "added": "2", "edited": "mine", "own": "mine"}
    assert "own" not in starter.installed_folders(root)


def test_powerpoint(tekne, sh):
    (outline,) = blocks("powerpoint", "markdown")
    write(tekne.work / "dot.png", PICTURE)
    write(tekne.work / "outline.md", f"{outline}\n## 그림\n![](dot.png)\n## Too much\n" + "- line\n" * 9)
    (commands,) = blocks("powerpoint")
    shown = sh(commands)
    for expected in (
        "5 slides",
        "A detail",
        "Notes: What the speaker says",
        "Seoul | 24%",
        "그림\n[Picture",
        "crowded",
    ):
        assert expected in shown
    again = sh(commands.replace("outline.md deck.pptx", "outline.md deck.pptx --template deck.pptx"))
    assert again == shown


def test_markdown_to_pdf(tekne, sh):
    lines = ("분기 보고서", "简体中文和繁體中文", "日本語のテキスト")
    write(tekne.work / "notes.md", "\ufeff" + "\r\n\r\n".join([*lines, *["[Up](#top)"] * 80, "![](gone.png)", "End."]))
    assert "gone.png is not in" in sh(*blocks("markdown-to-pdf"))
    first, *_, last = (page.extract_text().replace(" ", "") for page in PdfReader(tekne.work / "notes.pdf").pages)
    assert all(line.replace(" ", "") in first for line in lines) and "End." in last


def test_arxiv_against_a_stand_in(tekne, sh):
    feed = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>http://arxiv.org/abs/1706.03762v7</id>
    <title>A title,\n wrapped</title><published>2017-06-12T17:57:34Z</published><summary>An abstract.</summary>
    <author><name>An Author</name></author></entry></feed>"""
    with Site() as site:
        site.pages |= {"/api/query": feed, "/pdf/1706.03762v7": b"%PDF"}
        shown = sh(blocks("arxiv")[0].replace('arxiv.py"', f'arxiv.py" --server {site.url}'))
    assert "A title, wrapped\nAn Author (2017-06-12)" in shown
    assert site.requests[0].query["search_query"] == 'abs:"tool use" AND cat:cs.CL'
    assert (tekne.work / "papers/1706.03762v7.pdf").read_bytes() == b"%PDF"


def test_duckduckgo_against_a_stand_in(tekne, sh):
    with Site() as site:
        site.pages["/"] = (
            '<div class="result__body"><h2>Ferry</h2><a href="https://example.invalid/f">Search me.</a></div>'
        )
        redirect = f"from ddgs.engines.duckduckgo import Duckduckgo\nDuckduckgo.search_url = '{site.url}/'\n"
        write(
            tekne.work / "local.py",
            f"{redirect}import runpy, sys\nrunpy.run_path(sys.argv.pop(1), run_name='__main__')",
        )
        shown = sh(blocks("duckduckgo-search")[0].replace("python3", "python3 local.py"))
        assert "Ferry\nhttps://example.invalid/f\nSearch me." in shown
        assert "Search me." in sh(f'python3 "{starter.SHIPPED}/duckduckgo-search/scripts/search.py" --read {site.url}')


def test_llm_wiki(tekne, sh):
    wiki, (check,) = tekne.work / "wiki", blocks("llm-wiki")
    write(wiki / "sources/report.pdf", "")
    write(wiki / "pages/녹차.md", "See [[Oolong|it]].")
    write(wiki / "index.md", "")
    assert len(sh(check, code=1, WIKI=wiki).splitlines()) == 3
    write(wiki / "pages/oolong.md", "Half oxidised [[report]].")
    write(wiki / "index.md", "- [[녹차]]: green\n- [[oolong]]: dark")
    assert "in order" in sh(check, WIKI=wiki)


def test_writing_skills(tekne, sh):
    write(tekne.home / "skills/merge-sales-csv/SKILL.md", *blocks("writing-skills", "markdown"))
    assert re.search(r"merge-sales-csv +\S+ +yes", sh(*blocks("writing-skills")))


@pytest.mark.external
def test_debugging_and_review_with_git(tekne, sh):
    require_program("git")
    sh("git init -q up; cd up; for n in 1 2 3 4 5; do echo $n > n; git add n; git commit -qm Set-$n; done")
    found = sh(f"cd up\n{blocks('systematic-debugging')[0]}", GOOD_COMMIT="HEAD~4", TEST_COMMAND="grep -q [12] n")
    assert re.search(r"is the first bad commit.*?Set-3", found, re.DOTALL)
    sh("git clone -q up own; cd up; git switch -qd; echo 6 > n; git commit -qam Six; git update-ref refs/pull/7/head @")
    assert "-5\n+6" in sh(f"cd own\n{blocks('github-code-review')[0]}", NUMBER=7, BASE="main")
    assert (tekne.work / "own/n").read_text() == "5\n"


@pytest.mark.external
def test_static_blog_deploy(tekne, sh):
    require_program("hugo")
    start, post, build, publish = blocks("static-blog-deploy")
    remote = tekne.root / "remote.git"
    sh(f"git init -q --bare {remote}\n{start}{post}{build}{publish}", SLUG="first", REMOTE=remote)
    sh(f"git clone -qb gh-pages {remote} p; cd p; echo a.invalid > CNAME; git add .; git commit -qm Name; git push -q")
    sh(f"cd blog; rm content/posts/first.md\n{post}{build}{publish}", SLUG="second", REMOTE=remote)
    published = sh(f"git -C {remote} ls-tree -r --name-only gh-pages").split()
    assert {"CNAME", "index.html", "posts/second/index.html"} <= set(published)
    assert "posts/first/index.html" not in published
