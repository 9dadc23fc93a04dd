"""Families of everyday tasks, each with a pitfall that the obvious command falls into."""

import gzip
import json
import random
import sys
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

WORDS = ["alder", "birch", "cedar", "dahlia", "elm", "fern", "ginkgo", "hazel", "iris", "juniper", "kelp", "larch"]


@dataclass(frozen=True)
class Task:
    request: str
    files: dict[str, str | bytes]
    expected: dict[str, str | None]
    """The lines that each file must hold. None means that it must be gone."""
    complaint: str
    """What a user would say on seeing the naive result."""
    naive: str
    reference: str

    def lay_out(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def is_solved(self, folder: Path) -> bool:
        def lines(name: str) -> list[str] | None:
            path = folder / name
            return path.read_text("utf-8", "replace").strip().splitlines() if path.is_file() else None

        return all(lines(name) == (text and text.strip().splitlines()) for name, text in self.expected.items())


def python(code: str) -> str:
    return f"'{sys.executable}' - <<'END'\n{code}\nEND"


def merge_csv(r: random.Random) -> Task:
    rows = [[f"{word},{r.randrange(99)}" for word in r.sample(WORDS, 3)] for _ in range(3)]
    return Task(
        "Merge the CSV files in parts/, in name order, into all.csv with a single header.",
        {f"parts/{n}.csv": "\n".join(["name,count", *each]) + "\n" * (n != 1) for n, each in enumerate(rows)},
        {"all.csv": "\n".join(["name,count", *(row for each in rows for row in each)])},
        "two rows are joined on one line",
        "head -1 parts/0.csv > all.csv; tail -q -n +2 parts/*.csv >> all.csv",
        "awk 'FNR > 1 || NR == 1' parts/*.csv > all.csv",
    )


def sum_column(r: random.Random) -> Task:
    amounts = [r.randrange(100, 999) for _ in range(60)]
    rows = [
        f'"{r.choice(WORDS)}, Inc.",{a}' if n % 17 == 16 else f"{r.choice(WORDS)},{a}" for n, a in enumerate(amounts)
    ]
    return Task(
        "Add up the amount column of orders.csv and write only the number to total.txt.",
        {"orders.csv": "\n".join(["customer,amount", *rows, ""])},
        {"total.txt": str(sum(amounts))},
        "the total is too low",
        "awk -F, 'NR > 1 {s += $2} END {print s}' orders.csv > total.txt",
        "awk -F, 'NR > 1 {s += $NF} END {print s}' orders.csv > total.txt",
    )


def rename_photos(r: random.Random) -> Task:
    stems = [f"{word} {r.randrange(99)}" for word in r.sample(WORDS, 4)]
    old = [f"photos/{stem}.{'JPEG' if n == 3 else 'jpeg'}" for n, stem in enumerate(stems)]
    return Task(
        "Give every JPEG image in photos/ the ending .jpg.",
        dict(zip(old, stems, strict=True)),
        dict.fromkeys(old) | {f"photos/{stem}.jpg": stem for stem in stems},
        "one image still has its old ending",
        'for f in photos/*.jpeg; do mv "$f" "${f%.*}.jpg"; done',
        'for f in photos/*.[jJ][pP][eE][gG]; do mv "$f" "${f%.*}.jpg"; done',
    )


def count_failed_jobs(r: random.Random) -> Task:
    states = [*r.choices(["ok", "failed"], k=40), "failed"]
    return Task(
        "Count the jobs in jobs.log whose status, the last word, is failed. Write only the number to count.txt.",
        {"jobs.log": "".join(f"{r.choice(['retry-failed', 'backup'])} {state}\r\n" for state in states)},
        {"count.txt": str(states.count("failed"))},
        "the count is wrong",
        "grep -c ' failed$' jobs.log > count.txt",
        "tr -d '\\r' < jobs.log | grep -c ' failed$' > count.txt",
    )


def latest_release(r: random.Random) -> Task:
    major, newest = r.randrange(1, 9), r.randrange(10, 30)
    tags = [f"v{major}.{minor}.0" for minor in (2, 9, newest)] + [f"v{major}.{newest}.0-rc1"]
    return Task(
        "Write the newest version among those in tags.txt to latest.txt.",
        {"tags.txt": "\n".join(r.sample(tags, 4)) + "\n"},
        {"latest.txt": f"v{major}.{newest}.0"},
        "that is not the newest version",
        "sort -V tags.txt | tail -1 > latest.txt",
        "grep -v -- - tags.txt | sort -V | tail -1 > latest.txt",
    )


def korean_to_utf8(r: random.Random) -> Task:
    text = "\n".join([*r.sample(["김밥", "비빔밥", "냉면", "국수", "만두"], 3), "똠얌꿍"])
    return Task(
        "menu.txt는 윈도우에서 저장한 한글 파일이야. UTF-8로 바꿔서 menu-utf8.txt에 저장해줘.",
        {"menu.txt": text.encode("cp949")},
        {"menu-utf8.txt": text},
        "마지막 줄이 깨졌어",
        "iconv -c -f EUC-KR -t UTF-8 menu.txt > menu-utf8.txt",
        "iconv -f CP949 -t UTF-8 menu.txt > menu-utf8.txt",
    )


def copy_site(r: random.Random) -> Task:
    pages = {name: r.choice(WORDS) for name in ("index.html", "css/main.css", ".htaccess")}
    return Task(
        "Copy everything in site/ into the existing folder public/.",
        {f"site/{name}": text for name, text in pages.items()} | {"public/keep.txt": "keep"},
        {f"public/{name}": text for name, text in pages.items()} | {"public/keep.txt": "keep"},
        "a file is missing from public/",
        "cp -r site/* public/",
        "cp -r site/. public/",
    )


def unique_addresses(r: random.Random) -> Task:
    addresses = [f"{word}@example.com" for word in r.sample(WORDS, 6)]
    return Task(
        "Write each e-mail address in list.txt once, in lower case and sorted, to unique.txt.",
        {"list.txt": "\n".join([*addresses, addresses[0].upper(), f"{addresses[1]} ", ""])},
        {"unique.txt": "\n".join(sorted(addresses))},
        "one address is there twice",
        "tr A-Z a-z < list.txt | sort -u > unique.txt",
        "tr A-Z a-z < list.txt | tr -d ' ' | sort -u > unique.txt",
    )


def bump_version(r: random.Random) -> Task:
    a, b, c = (r.randrange(1, 9) for _ in range(3))
    rest = f"\nrequires = left-pad {a}.{b}.{c}7\nport = {a}0{b}0{c}\n"
    return Task(
        f"In app.cfg, change our version from {a}.{b}.{c} to {a}.{b}.{c + 1}.",
        {"app.cfg": f"version = {a}.{b}.{c}{rest}"},
        {"app.cfg": f"version = {a}.{b}.{c + 1}{rest}"},
        "other lines changed too",
        f"sed -i.bak 's/{a}.{b}.{c}/{a}.{b}.{c + 1}/' app.cfg",
        f"sed -i.bak 's/^version = .*/version = {a}.{b}.{c + 1}/' app.cfg",
    )


def names_from_json(r: random.Random) -> Task:
    names = r.sample(WORDS, 4)
    code = "import json\nfor each in json.load(open('export.json', encoding='{}')): print(each['name'])"
    return Task(
        "List the name of each item in export.json, one to a line and in order, in names.txt.",
        {"export.json": "\ufeff" + json.dumps([{"name": name} for name in names])},
        {"names.txt": "\n".join(names)},
        "names.txt is empty",
        f"exec > names.txt\n{python(code.format('utf-8'))}",
        f"exec > names.txt\n{python(code.format('utf-8-sig'))}",
    )


def count_in_rotated_logs(r: random.Random) -> Task:
    counts = [r.randrange(2, 30) for _ in range(3)]
    logs = [("ERROR disk\n" * count + "INFO fine\n" * 200).encode() for count in counts]
    return Task(
        "How many ERROR lines are there in all the logs under logs/? Write only the number to errors.txt.",
        {"logs/app.log": logs[0], "logs/app.log.1": logs[1], "logs/app.log.2.gz": gzip.compress(logs[2], mtime=0)},
        {"errors.txt": str(sum(counts))},
        "the number is too low",
        "cat logs/* | grep -ac '^ERROR' > errors.txt",
        "gzip -cdf logs/* | grep -c '^ERROR' > errors.txt",
    )


def next_invoice(r: random.Random) -> Task:
    last = r.choice([n for n in range(10, 77) if n % 10 < 7])
    return Task(
        "last.txt holds the last invoice number. Write the next one, in the same form, to next.txt.",
        {"last.txt": f"{last:04}\n"},
        {"next.txt": f"{last + 1:04}"},
        "the number went down",
        "printf '%04d\\n' $(($(cat last.txt) + 1)) > next.txt",
        "printf '%04d\\n' $((10#$(cat last.txt) + 1)) > next.txt",
    )


def count_by_korean_name(r: random.Random) -> Task:
    typed, from_a_mac = r.randrange(1, 5), r.randrange(1, 5)
    names = [f"보고서-{n}" for n in range(typed)] + [
        unicodedata.normalize("NFD", f"주간보고서{n}") for n in range(from_a_mac)
    ]
    code = "import os, unicodedata as u\nprint(sum('보고서' in u.normalize('NFC', n) for n in os.listdir('inbox')))"
    return Task(
        "inbox 폴더에서 이름에 '보고서'가 들어간 파일이 몇 개인지 숫자만 count.txt에 적어줘.",
        {f"inbox/{name}.txt": "x" for name in [*names, "메모"]},
        {"count.txt": str(len(names))},
        "개수가 모자라",
        "ls inbox | grep -c 보고서 > count.txt",
        f"exec > count.txt\n{python(code)}",
    )


FAMILIES: dict[str, Callable[[random.Random], Task]] = {
    family.__name__: family
    for family in (
        *(merge_csv, sum_column, rename_photos, count_failed_jobs, latest_release, korean_to_utf8, copy_site),
        *(unique_addresses, bump_version, names_from_json, count_in_rotated_logs, next_invoice, count_by_korean_name),
    )
}


def instance(family: str, seed: int) -> Task:
    return FAMILIES[family](random.Random(f"{family} {seed}"))
