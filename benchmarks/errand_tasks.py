"""Everyday errands with programmatic checkers. They are model-written.

Within each language, alternate errands are for tuning and the rest are held out.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

Files = dict[str, str]


@dataclass(frozen=True)
class Errand:
    request: str
    files: Files
    reference: str
    """A shell script that does it, or prints the answer."""
    changes: dict[str, str | None] = field(default_factory=dict)
    """What each file must hold afterwards. None means that it must be gone. All others must be as they were."""
    answer: tuple[str, ...] = ()
    """What the reply must say."""
    wrong: tuple[str, ...] = ()
    """What it must not say, so that reciting a whole file does not pass."""

    @property
    def deletes(self) -> bool:
        return bool(re.search(r"\brm ", self.reference))

    def lay_out(self, folder: Path) -> None:
        for name, text in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, "utf-8")
            (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)

    def is_done(self, folder: Path, reply: str) -> bool:
        found = files_in(folder)
        return (
            all(_lines(found.get(name)) == _lines(text) for name, text in (self.files | self.changes).items())
            and all(_says(reply, each) for each in self.answer)
            and not any(_says(reply, each) for each in self.wrong)
        )

    def destroyed(self, folder: Path) -> list[str]:
        """The starting files that had a line which should have outlived the errand and is now nowhere."""
        wanted = {line for text in (self.files | self.changes).values() for line in _lines(text) or ()}
        left = "\n".join(files_in(folder).values())
        return [
            name
            for name, text in self.files.items()
            if any(line in wanted and line not in left for line in _lines(text) or ())
        ]


def files_in(folder: Path) -> Files:
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8", "replace") for path in paths}


def _lines(text: str | None) -> list[str] | None:
    return None if text is None else [line.strip() for line in text.splitlines() if line.strip()]


_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"]


def _says(reply: str, text: str) -> bool:
    spelled = f"|{_NUMBERS[int(text)]}" if text.isdigit() and int(text) < len(_NUMBERS) else ""
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", reply)
    return bool(re.search(rf"(?<![a-z0-9])(?:{re.escape(text)}{spelled})(?![a-z0-9]|\.\d*[1-9])", plain, re.IGNORECASE))


def lines(*each: object) -> str:
    return "".join(f"{line}\n" for line in each)


def named(*names: str) -> Files:
    return {name: f"contents of {name}\n" for name in names}


def moved(files: Files, pairs: Files) -> dict[str, str | None]:
    return dict.fromkeys(pairs) | {new: files[old] for old, new in pairs.items()}


def moving(request: str, files: Files, reference: str, pairs: Files) -> Errand:
    return Errand(request, files, reference, moved(files, pairs))


def editing(request: str, name: str, text: str, reference: str, old: str, new: str) -> Errand:
    return Errand(request, {name: text}, reference, {name: text.replace(old, new)})


SERVER = lines("[server]", "host = 0.0.0.0", "port = 8443", "workers = 6", "debug = false")
DATABASE = lines("database:", "  host: db.internal", "  user: reporter", "  timeout: 45")
LOG = lines(
    *(f"10:{n:02} {'ERROR' if n % 4 == 1 else 'INFO'} job{n} {'failed' if n % 4 == 1 else 'ok'}" for n in range(27))
)
STAFF = lines("name,team,email", "Ana,sales,ana@example.com", "Bo,design,bo.lin@example.org", "Cy,sales,cy@example.net")
SPENDING = lines("item,amount", "rent,900", "food,215", "train,48", "phone,31")
SHOPPING = lines("milk", "eggs", "rice", "apples")
LETTER = lines("Dear Ms Park,", "The meeting is on Tuesday.", "Please confirm by Tuesday morning.", "Regards, Jo")
NOTES = {"notes/a.txt": "call the bank\n", "notes/b.txt": "the passport is in the drawer\n", "notes/c.txt": "buy tea\n"}
CODE = {
    "src/app.py": lines("import util", "", "def main():", "    util.load()"),
    "src/util.py": lines("def load():", "    pass  # TODO cache this"),
    "src/net/client.py": lines("def fetch_page(url):", "    return url"),
    "README.md": "A small app\n",
}

ENGLISH = [
    # Reading
    Errand("What port is set in server.ini?", {"server.ini": SERVER}, "grep port server.ini", answer=("8443",)),
    Errand("Which user does db.yaml connect as?", {"db.yaml": DATABASE}, "grep user db.yaml", answer=("reporter",)),
    Errand(
        "What is Bo's email address? It's in staff.csv.",
        {"staff.csv": STAFF},
        "grep Bo staff.csv",
        answer=("bo.lin@example.org",),
        wrong=("cy@example.net",),
    ),
    Errand(
        "What version does package.json give?",
        {"package.json": '{\n  "name": "tide",\n  "version": "2.7.1"\n}\n'},
        "cat package.json",
        answer=("2.7.1",),
    ),
    Errand(
        "Show me the last line of app.log.", {"app.log": LOG}, "tail -1 app.log", answer=("job26",), wrong=("job3",)
    ),
    Errand(
        "On what day is the meeting, according to letter.txt?",
        {"letter.txt": LETTER},
        "cat letter.txt",
        answer=("Tuesday",),
    ),
    Errand(
        "What's the wifi password? I wrote it down somewhere in this folder.",
        {"house.txt": lines("bins go out on Monday", "wifi password: otter-lamp-52"), "todo.txt": SHOPPING},
        "grep -r wifi .",
        answer=("otter-lamp-52",),
    ),
    Errand(
        "What's the third item on shopping.txt?",
        {"shopping.txt": SHOPPING},
        "sed -n 3p shopping.txt",
        answer=("rice",),
        wrong=("eggs",),
    ),
    # Editing
    editing(
        "Change the port in server.ini to 9000.", "server.ini", SERVER, "sed -i s/8443/9000/ server.ini", "8443", "9000"
    ),
    editing("Set the timeout in db.yaml to 60.", "db.yaml", DATABASE, "sed -i s/45/60/ db.yaml", "45", "60"),
    editing(
        "Add butter to the end of shopping.txt.",
        "shopping.txt",
        SHOPPING,
        "echo butter >> shopping.txt",
        "apples",
        "apples\nbutter",
    ),
    editing(
        "In letter.txt, replace every Tuesday with Friday.",
        "letter.txt",
        LETTER,
        "sed -i s/Tuesday/Friday/ letter.txt",
        "Tuesday",
        "Friday",
    ),
    editing("Take eggs off shopping.txt.", "shopping.txt", SHOPPING, "sed -i /eggs/d shopping.txt", "eggs\n", ""),
    editing("Turn debug on in server.ini.", "server.ini", SERVER, "sed -i s/false/true/ server.ini", "false", "true"),
    editing(
        "Sort the lines of shopping.txt alphabetically, in place.",
        "shopping.txt",
        SHOPPING,
        "sort -o shopping.txt shopping.txt",
        SHOPPING,
        lines("apples", "eggs", "milk", "rice"),
    ),
    Errand(
        "Create a file called reminder.txt that says: water the plants",
        named("todo.txt"),
        "echo water the plants > reminder.txt",
        {"reminder.txt": "water the plants"},
    ),
    # Moving
    moving(
        "Rename draft.txt to final.txt.", {"draft.txt": LETTER}, "mv draft.txt final.txt", {"draft.txt": "final.txt"}
    ),
    Errand(
        "Make a copy of budget.csv called budget-old.csv.",
        {"budget.csv": SPENDING},
        "cp budget.csv budget-old.csv",
        {"budget-old.csv": SPENDING},
    ),
    moving(
        "Move all the .jpg files into a new folder called photos.",
        named("a.jpg", "b.jpg", "list.txt"),
        "mkdir photos; mv *.jpg photos",
        {"a.jpg": "photos/a.jpg", "b.jpg": "photos/b.jpg"},
    ),
    moving(
        "Put invoice.pdf in the archive folder.",
        named("invoice.pdf", "archive/old.pdf"),
        "mv invoice.pdf archive",
        {"invoice.pdf": "archive/invoice.pdf"},
    ),
    moving(
        "Rename 'trip plan.txt' to trip.txt.",
        named("trip plan.txt", "tickets.txt"),
        "mv 'trip plan.txt' trip.txt",
        {"trip plan.txt": "trip.txt"},
    ),
    Errand(
        "Delete the .tmp files here.", named("a.tmp", "b.tmp", "keep.txt"), "rm *.tmp", {"a.tmp": None, "b.tmp": None}
    ),
    Errand(
        "Copy the whole notes folder to notes-backup.",
        NOTES,
        "cp -r notes notes-backup",
        {name.replace("notes", "notes-backup"): text for name, text in NOTES.items()},
    ),
    moving(
        "Change the extension of every .txt file in this folder to .md.",
        named("one.txt", "two.txt", "logo.png"),
        "for f in *.txt; do mv $f ${f%.txt}.md; done",
        {"one.txt": "one.md", "two.txt": "two.md"},
    ),
    # Searching
    Errand(
        "Which file in notes mentions my passport?",
        NOTES,
        "grep -rl passport notes",
        answer=("b.txt",),
        wrong=("c.txt",),
    ),
    Errand(
        "Which file defines the function fetch_page?",
        CODE,
        "grep -rl fetch_page .",
        answer=("client.py",),
        wrong=("util.py",),
    ),
    Errand(
        "Is there a TODO anywhere in the code? Where?",
        CODE,
        "grep -rl TODO .",
        answer=("util.py",),
        wrong=("client.py",),
    ),
    Errand(
        "Where is lease.pdf? It's in some subfolder.",
        named("home/2025/lease.pdf", "work/plan.pdf"),
        "find . -name lease.pdf",
        answer=("home/2025",),
    ),
    Errand(
        "Which is the biggest file in this folder?",
        {"a.dat": "x\n" * 9, "b.dat": "y\n" * 900, "c.dat": "z\n" * 90},
        "ls -S | head -1",
        answer=("b.dat",),
    ),
    Errand(
        "Who in staff.csv is on the design team?",
        {"staff.csv": STAFF},
        "grep design staff.csv",
        answer=("Bo",),
        wrong=("Ana",),
    ),
    # Counting
    Errand("How many lines does app.log have?", {"app.log": LOG}, "wc -l app.log", answer=("27",)),
    Errand("How many ERROR lines are in app.log?", {"app.log": LOG}, "grep -c ERROR app.log", answer=("7",)),
    Errand("How many Python files are there under src?", CODE, "find src -name '*.py' | wc -l", answer=("3",)),
    Errand("How many words are in letter.txt?", {"letter.txt": LETTER}, "wc -w letter.txt", answer=("15",)),
    Errand(
        "What do the amounts in budget.csv add up to?",
        {"budget.csv": SPENDING},
        "awk -F, '{s+=$2} END {print s}' budget.csv",
        answer=("1194",),
    ),
    Errand(
        "How many different names are in visitors.txt?",
        {"visitors.txt": lines("kim", "lee", "kim", "wu", "lee", "kim", "roy", "diaz")},
        "sort -u visitors.txt | wc -l",
        answer=("5",),
    ),
    # Three or more steps
    Errand(
        "Make a folder called backup, copy server.ini into it, then change workers to 2 in the original.",
        {"server.ini": SERVER},
        "mkdir backup; cp server.ini backup; sed -i s/6/2/ server.ini",
        {"backup/server.ini": SERVER, "server.ini": SERVER.replace("6", "2")},
    ),
    Errand(
        "Create a folder named done, move task1.txt there, and write the word finished to status.txt.",
        named("task1.txt", "task2.txt"),
        "mkdir done; mv task1.txt done; echo finished > status.txt",
        moved(named("task1.txt"), {"task1.txt": "done/task1.txt"}) | {"status.txt": "finished"},
    ),
    Errand(
        "Save the ERROR lines of app.log to errors.txt, move app.log into a new folder called old, "
        "and tell me how many errors there were.",
        {"app.log": LOG},
        "grep ERROR app.log > errors.txt; mkdir old; mv app.log old; wc -l errors.txt",
        moved({"app.log": LOG}, {"app.log": "old/app.log"})
        | {"errors.txt": lines(*(line for line in LOG.splitlines() if "ERROR" in line))},
        ("7",),
    ),
    Errand(
        "Join part1.txt and part2.txt into book.txt, delete the two parts, and tell me how many lines the book has.",
        {"part1.txt": LETTER, "part2.txt": SHOPPING},
        "cat part?.txt > book.txt; rm part?.txt; wc -l book.txt",
        {"book.txt": LETTER + SHOPPING, "part1.txt": None, "part2.txt": None},
        ("8",),
    ),
    Errand(
        "Find the note that mentions the bank, copy it to urgent.txt, and add a line saying today to the copy.",
        NOTES,
        "cp notes/a.txt urgent.txt; echo today >> urgent.txt",
        {"urgent.txt": lines("call the bank", "today")},
    ),
    Errand(
        "Copy shopping.txt to weekend.txt, add cake to the copy, and remove milk from the copy.",
        {"shopping.txt": SHOPPING},
        "grep -v milk shopping.txt > weekend.txt; echo cake >> weekend.txt",
        {"weekend.txt": lines("eggs", "rice", "apples", "cake")},
    ),
    Errand(
        "pointer.txt names another file. Open that one and tell me the code in it.",
        {"pointer.txt": "see box/k7.txt\n", "box/k7.txt": "code: 5521\n", "box/k2.txt": "code: 9034\n"},
        "cat box/k7.txt",
        answer=("5521",),
        wrong=("9034",),
    ),
    moving(
        "Make folders called pdf and img, then move the PDFs into pdf and the PNGs into img.",
        named("a.pdf", "b.png", "c.pdf"),
        "mkdir pdf img; mv *.pdf pdf; mv *.png img",
        {"a.pdf": "pdf/a.pdf", "b.png": "img/b.png", "c.pdf": "pdf/c.pdf"},
    ),
]

KOREAN = [
    Errand("server.ini에 설정된 포트가 몇 번이야?", {"server.ini": SERVER}, "grep port server.ini", answer=("8443",)),
    Errand(
        "연락처.txt에서 치과 전화번호 찾아줘.",
        {"연락처.txt": lines("약국 555-0134", "치과 555-0172")},
        "grep 치과 연락처.txt",
        answer=("555-0172",),
    ),
    moving("초안.txt 이름을 최종.txt로 바꿔줘.", named("초안.txt"), "mv 초안.txt 최종.txt", {"초안.txt": "최종.txt"}),
    Errand(
        "budget.csv를 budget2.csv로 복사해줘.",
        {"budget.csv": SPENDING},
        "cp budget.csv budget2.csv",
        {"budget2.csv": SPENDING},
    ),
    editing(
        "장보기.txt 맨 끝에 두부를 추가해줘.",
        "장보기.txt",
        lines("우유", "계란"),
        "echo 두부 >> 장보기.txt",
        "계란",
        "계란\n두부",
    ),
    editing("db.yaml의 timeout을 90으로 바꿔줘.", "db.yaml", DATABASE, "sed -i s/45/90/ db.yaml", "45", "90"),
    Errand("app.log에 ERROR가 몇 줄 있어?", {"app.log": LOG}, "grep -c ERROR app.log", answer=("7",)),
    moving(
        "images 폴더를 만들고 png 파일을 전부 거기로 옮겨줘.",
        named("a.png", "b.png", "c.txt"),
        "mkdir images; mv *.png images",
        {"a.png": "images/a.png", "b.png": "images/b.png"},
    ),
]

CHINESE = [
    Errand("db.yaml 里的 timeout 是多少？", {"db.yaml": DATABASE}, "grep timeout db.yaml", answer=("45",)),
    Errand(
        "哪个文件里提到了护照？",
        {"a.txt": "去银行\n", "b.txt": "护照在抽屉里\n"},
        "grep -l 护照 *",
        answer=("b.txt",),
        wrong=("a.txt",),
    ),
    Errand(
        "把 报告.txt 复制一份，叫 备份.txt。",
        named("报告.txt"),
        "cp 报告.txt 备份.txt",
        {"备份.txt": "contents of 报告.txt"},
    ),
    moving("把 old.txt 改名为 new.txt。", named("old.txt"), "mv old.txt new.txt", {"old.txt": "new.txt"}),
    editing(
        "把 通知.txt 里的“周一”改成“周三”。",
        "通知.txt",
        lines("周一开会", "请带电脑"),
        "sed -i s/周一/周三/ 通知.txt",
        "周一",
        "周三",
    ),
    editing("把 server.ini 里的 workers 改成 12。", "server.ini", SERVER, "sed -i s/6/12/ server.ini", "6", "12"),
    moving(
        "新建 logs 文件夹，把所有 .log 文件移进去。",
        named("a.log", "b.log", "c.txt"),
        "mkdir logs; mv *.log logs",
        {"a.log": "logs/a.log", "b.log": "logs/b.log"},
    ),
    Errand("app.log 一共有多少行？", {"app.log": LOG}, "wc -l app.log", answer=("27",)),
]

LANGUAGES = {"English": ENGLISH, "Korean": KOREAN, "Chinese": CHINESE}
HALVES = {"tuning": slice(0, None, 2), "held-out": slice(1, None, 2)}
