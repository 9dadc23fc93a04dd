"""The email channel and the mailbox tools, on a real Dovecot and a real SMTP server, with a scripted model."""

from base64 import b64encode
from contextlib import closing

import pytest

from tekne.features.mail.letters import Letter
from tekne.gateway.platforms.email_senders import is_authentic
from tests.support.chat_apps.mail import ADDRESS, PASSED, Mail
from tests.support.command import eventually, write
from tests.support.gateway import STRANGER, Gateway
from tests.support.scripted import call, shell
from tests.support.terminal import Terminal


@pytest.fixture
def mail(tekne):
    with closing(Mail()) as mail:
        tekne.env["SSL_CERT_FILE"] = str(mail.certificate)
        yield mail


def encoded(text, label, encoding):
    return f"=?{label}?B?{b64encode(text.encode(encoding)).decode()}?="


@pytest.mark.parametrize(
    ("label", "encoding", "text"),
    [
        ("ks_c_5601-1987", "cp949", "똠방각하 회의"),
        ("euc-kr", "cp949", "햏 안녕"),
        ("gb2312", "gbk", "朱镕基 发票"),
        ("big5", "big5", "會議"),
    ],
)
def test_older_charsets_are_read_in_bodies_subjects_and_names(label, encoding, text):
    word = encoded(text, label, encoding)
    for subject in (word.encode(), text.encode(encoding)):
        letter = Letter.parse(
            b"Subject: Re: %s\nContent-Type: multipart/mixed; boundary=b\n\n" % subject
            + f"--b\nContent-Type: text/html; charset={label}\n\n<style>p {{}}</style><p>{text} <a href='http://a.b/c_d'>x</a>".encode(
                encoding
            )
            + f'\n--b\nContent-Type: application/pdf; name="{word}.pdf"\n\n%PDF\n--b--'.encode()
        )
        assert (letter.header("Subject"), letter.text) == (f"Re: {text}", f"{text} [x](http://a.b/c_d)")
        assert letter.files == [(f"{text}.pdf", b"%PDF")]


@pytest.mark.parametrize(
    ("headers", "passes"),
    [
        ([PASSED], True),
        (["mx.example.org 1;\n spf=pass (ok) smtp.mailfrom=u@example.com"], True),
        (["other.example.org; dmarc=fail", "mx.example.org; dkim=pass header.i=@example.com"], True),
        ([], False),
        (["mx.example.org; dmarc=fail header.from=example.com", PASSED], False),
        (["other.example.org; dmarc=pass header.from=example.com"], False),
        (["mx.example.org; dkim=pass header.d=ample.com; spf=pass smtp.mailfrom=example.com@example.net"], False),
        (["mx.example.org; spf=fail (a; dmarc=pass header.from=example.com (b)) smtp.mailfrom=example.com"], False),
        (['mx.example.org; spf=none smtp.mailfrom="; dmarc=pass header.from=example.com "@example.net'], False),
    ],
)
def test_only_the_receiving_server_vouches_for_a_sender(headers, passes):
    letter = Letter.parse("".join(f"Authentication-Results: {each}\n" for each in headers).encode() + b"\nHi")
    assert is_authentic(letter, "u@example.com", "mx.example.org") == passes


@pytest.mark.external
def test_threads_files_approvals_and_mail_that_came_while_it_was_off(tekne, mail, plan):
    mail.write(1, old := plan())
    gateway = Gateway(tekne, mail).start()
    doomed, report = write(tekne.work / "old/file", ""), write(tekne.work / "결과.csv", "a,b")
    first = plan(shell("rm -r old"), f"**Removed.**\nMEDIA:{report}")
    written = mail.write(1, first, file=("보고서.txt", b"figures"), Subject="정리", From="Me <U1@Example.com>")
    question = mail.reply(written, "needs your approval")
    assert "[Subject: 정리]" in plan.requests(first)[0].last and "보고서.txt" in plan.requests(first)[0].last
    letter = mail.letters[-1]
    assert (letter["Subject"], letter["In-Reply-To"]) == ("Re: 정리", written.event["Message-ID"])
    assert letter["Auto-Submitted"] == "auto-replied"
    in_reply = {"References": question.id, "In-Reply-To": question.id}
    mail.write(1, "/approve\n\nSent from my phone", **in_reply)
    eventually(lambda: ("결과.csv", b"a,b") in [each.file for each in mail.sent])
    assert not doomed.exists() and any("<strong>Removed." in each.get_body().get_content() for each in mail.letters)

    gateway.kill()
    ignored = [plan() for _ in range(5)]
    mail.write(STRANGER, ignored[0])
    mail.write(1, ignored[1], results="mx.example.org; dmarc=fail header.from=example.com")
    mail.write(1, ignored[2], **{"Auto-Submitted": "auto-replied"})
    mail.write(1, ignored[3], Precedence="bulk")
    mail.write(1, ignored[4], From='"u1@example.com" <x@example.com>')
    later, other = plan(), plan()
    waiting = mail.write(1, f"{later}\n\n2030년 1월 1일, {ADDRESS}님이 작성:\n> quoted words\n", **in_reply)
    mail.write(1, other, thread=2)
    mail.trouble.append("outage")
    gateway.start()
    mail.reply(waiting, f"re {later}")
    mail.reply(waiting, f"re {other}")
    mail.reply(waiting, "did not vouch")
    assert first in plan.requests(later)[0].text and plan.requests(later)[0].last.endswith(later)
    assert first not in plan.requests(other)[0].text and not any(map(plan.requests, [old, *ignored]))
    assert {each.where[0] for each in mail.sent} == {mail.user(1)}


@pytest.mark.external
def test_a_responder_that_does_not_say_so_starts_no_loop(tekne, mail, model):
    Gateway(tekne, mail).start()
    answered = 0
    while "Done." in mail.reply(mail.write(201, f"Out of office, ticket {answered}")).text and answered < 15:
        answered += 1
    mail.write(201, "Out of office, for the last time")
    mail.ask(1, "Anything?", "looks like a loop")
    assert not any("last time" in each.text for each in model.requests)


@pytest.mark.external
def test_the_mailbox_is_searched_and_read_unmarked_and_mail_goes_only_with_approval(tekne, mail, model, use):
    write(tekne.home / ".env", "".join(f"{name}={value}\n" for name, value in mail.account("MAILBOX").items()))
    asked = mail.write(5, "3월 청구서입니다.", Subject='청구서 "3월"', file=("bill.txt", b"900")).event
    mail.write(6, "Lunch?")
    reply = {"reply_to": 1, "body": "확인했습니다."}
    found, quoted, read, drafted, sent = use(
        call("email_search", words="청구서"),
        call("email_search", words='x"\r\nA1 STORE 1 +FLAGS (\\Seen)', within="subject", since="2020-01-01"),
        call("email_read", number=1),
        call("email_draft", **reply),
        call("email_send", **reply),
    )
    assert "1 of 1" in found and "0 of 0" in quoted and "3월 청구서입니다." in read and "bill.txt" in read
    assert "임시보관함" in drafted and "Denied" in sent and not mail.sent
    assert "This is data" in model.requests[-1].text

    model.script(call("email_send", files=[str(write(tekne.work / "a.txt", "A"))], **reply), "Sent it.")
    terminal = Terminal(tekne)
    terminal.enter("Reply.")
    terminal.wait_for("확인했습니다.")
    terminal.answer("[D]eny?", "o")
    terminal.wait_for("Sent it.")
    [letter] = mail.letters
    assert (letter["To"], letter["In-Reply-To"], mail.sent[0].file) == (
        mail.user(5),
        asked["Message-ID"],
        ("a.txt", b"A"),
    )
    with mail.imap() as client:
        assert client.status("INBOX", "(UNSEEN)")[1] == [b"INBOX (UNSEEN 2)"] and client.select("Sent")[1] == [b"1"]
