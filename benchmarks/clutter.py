"""Notes such as months of work leave behind, made from patterns, in English, Korean and Chinese."""

import random

_WORDS = {
    "en": (
        "Alex Priya Tom Mei Omar Sara Lucas Nina Ivan Grace Hugo Lena",
        "Falcon Maple Orion Delta Harbor Juniper Atlas Comet Willow Summit",
        "printer|projector|wiki|build server|help desk|warehouse|test lab|mailing list|shared drive|reception desk",
    ),
    "ko": (
        "민지 서준 하은 도윤 수아 예준 지우 현우 채원 준호",
        "한라 백두 은하 가람 누리 새솔 다온 미르",
        "복합기|회의실|사내 위키|빌드 서버|고객 센터|물류 창고|시험실|공유 드라이브",
    ),
    "zh": (
        "王伟 李娜 张敏 刘洋 陈静 杨帆 赵磊 黄丽 周杰 吴婷",
        "青龙 白鹭 星河 长城 远航 春雨 北斗 梧桐",
        "打印机|会议室|内部百科|构建服务器|客服中心|仓库|实验室|共享盘",
    ),
}
_PATTERNS = {
    "en": (
        "{person} looks after the {thing} for project {project}.",
        "Project {project} was started in week {n} and is led by {person}.",
        "The {thing} on floor {n} was replaced after {person} complained.",
        "{person}'s desk phone is extension 2{n}.",
        "The {project} dashboard listens on port 80{n}.",
        "{person} has worked on {project} for {n} months.",
        "The {project} budget has {n} thousand left for the {thing}.",
        "{person} borrowed the key to the {thing} on day {n} of the audit.",
    ),
    "ko": (
        "{project} 프로젝트의 {thing} 담당은 {person} 씨다.",
        "{person} 씨의 내선 번호는 3{n}번이다.",
        "{n}층 {thing} 점검은 {person} 씨가 끝냈다.",
        "{project} 프로젝트는 {n}주 차에 시작했다.",
        "{person} 씨는 {project} 팀에서 {n}개월째 일한다.",
    ),
    "zh": (
        "{project}项目的{thing}由{person}负责。",
        "{person}的分机号是5{n}。",
        "{n}楼的{thing}已经由{person}检查过。",
        "{project}项目在第{n}周启动。",
        "{person}在{project}组工作了{n}个月。",
    ),
}


def clutter(count: int, seed: int = 0) -> list[str]:
    """Half are in English."""
    draw, notes = random.Random(seed), set[str]()
    while len(notes) < count:
        language = draw.choice(("en", "en", "ko", "zh"))
        people, projects, things = _WORDS[language]
        person, project, thing = map(draw.choice, (people.split(), projects.split(), things.split("|")))
        pattern = draw.choice(_PATTERNS[language])
        notes.add(pattern.format(person=person, project=project, thing=thing, n=draw.randint(10, 52)))
    return draw.sample(sorted(notes), count)
