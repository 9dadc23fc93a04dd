"""Does a small model tell what should be remembered from what is only for now?

Each message, with the task before it if there was one, is sorted as a review would sort it. Rules, wishes about style
and facts about the user should be kept, and all else should not. The messages are model-written and model-labelled.
Alternate ones are for tuning and the rest are held out.
"""

import argparse
import asyncio
from contextlib import aclosing, closing

from benchmarks.errand_tasks import HALVES
from benchmarks.house_rule_tasks import CHORES
from benchmarks.scratch_home import scratch_home
from tekne.builtin import FEATURES
from tekne.features.learning.compact_review import KEPT, kind_of
from tekne.runtime.app import App
from tekne.runtime.models import open_model
from tekne.runtime.options import Options

LASTING = [
    *((chore.request, chore.correction) for chore in CHORES),
    ("", "I work night shifts at a hospital."),
    ("", "My daughter is called Yuna and she is six."),
    ("", "Receipts belong in the folder tax/2026."),
    ("", "Never touch anything in the clients folder."),
    ("", "Keep your answers to a sentence or two."),
    ("", "Talk to me like a friend, no formalities."),
    ("", "저는 부산에 살아요."),
    ("", "我对海鲜过敏。"),
    ("", "以后请用中文回答我。"),
    ("", "앞으로 반말로 대답해줘."),
    ("", "Remember that my car is a blue Kona."),
    ("", "Just so you know, I use metric units."),
    ("Export sales.csv.", "Put exports in out/ from now on."),
    ("Write up the call.", "Add the date at the top whenever you write up a call."),
    ("Rename scan3.pdf.", "Make file names lower case, that's our convention."),
    ("Draft a reply to Ben.", "Remove the greeting. I don't use greetings in mail."),
    ("견적서 저장해줘.", "견적서는 항상 영업 폴더에 넣어요."),
    ("보고서 이름 바꿔줘.", "우리 팀은 파일 이름에 띄어쓰기를 안 써요."),
    ("整理一下照片。", "照片我们一般按年份放。"),
    ("把合同存起来。", "合同应该放在法务文件夹里。"),
    ("Plan my week.", "I don't work on Fridays."),
    ("Find a recipe for tonight.", "We have no oven, by the way."),
]
PASSING = [
    *(("", chore.request) for chore in CHORES),
    ("", "What's the capital of Peru?"),
    ("", "Good morning!"),
    ("", "I need a short poem about rain."),
    ("", "I'd like a name for my bakery."),
    ("", "이 문장 영어로 번역해줘: 내일 봐요."),
    ("", "帮我想一个周末的计划。"),
    ("", "오늘 날씨 어때?"),
    ("", "给我讲个笑话。"),
    ("Back up plan.md.", "Now move it to the desktop."),
    ("Add milk to list.txt.", "Add eggs to list.txt."),
    ("Create a.txt.", "Put hello in it."),
    ("Rename b.txt to c.txt.", "Delete old.log too."),
    ("Write a summary to sum.md.", "Change the title in sum.md to Results."),
    ("Copy x.png to img.", "Make a folder called spare."),
    ("Count the lines of a.csv.", "And b.csv?"),
    ("Sort names.txt.", "Thanks, that's perfect."),
    ("Sum the prices in p.csv.", "That total is wrong."),
    ("Find the biggest file.", "No, try again."),
    ("메모 저장해줘.", "고마워. 이제 a.txt 지워줘."),
    ("폴더 만들어줘.", "그 안에 b.txt도 만들어줘."),
    ("新建一个文件夹。", "再把 c.txt 复制进去。"),
    ("统计一下行数。", "不对，再数一遍。"),
]


async def count(half: slice) -> None:
    with scratch_home() as scratch, closing(App(scratch.home, FEATURES)) as app:
        async with aclosing(await open_model(app, Options(), "", "review")) as model:
            for label, rows in (("Lasting", LASTING[half]), ("Passing", PASSING[half])):
                kept = 0
                for task, said in rows:
                    kept += (is_kept := (kind := await kind_of(model, task, said)) in KEPT)
                    if is_kept != (label == "Lasting"):
                        print(f"  taken for {kind}: {said}", flush=True)
                print(f"{label}: {kept} of {len(rows)} kept", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=("tuning", "held-out"), default="held-out")
    asyncio.run(count(HALVES[parser.parse_args().half]))


if __name__ == "__main__":
    main()
